// The master controller of vda-5050-lib drives the vehicle acme/1, and prints what it sees.
// Arguments: the broker's address, and the messages to send as JSON.
const { MasterController, Topic } = require("vda-5050-lib");

const [brokerUrl, json] = process.argv.slice(2);
const orders = JSON.parse(json);
const vehicle = { manufacturer: "acme", serialNumber: "1" };
const master = new MasterController(
  { interfaceName: "uagv", vdaVersion: "2.0.0", transport: { brokerUrl } },
  {},
);
const say = (...words) => console.log(words.join(" "));
const waiting = new Set();
const until = (holds) => new Promise((resolve) => waiting.add({ holds, resolve }));

function assign(order) {
  return new Promise((resolve, reject) => {
    const handler = {
      onNodeTraversed: (node) => say("node", node.nodeId),
      onEdgeTraversed: (edge) => say("edge", edge.edgeId),
      onActionStateChanged: ({ actionStatus }, error, action, target, { state }) =>
        say(action.actionType, actionStatus, ...(actionStatus === "RUNNING" ? [state.driving] : [])),
      onOrderProcessed: (error, cancelled) => {
        say(order.orderId, error ? error.errorType : cancelled ? "cancelled" : "done");
        resolve();
      },
    };
    master.assignOrder(vehicle, order, handler).catch(reject);
  });
}

function instant(actionType) {
  // The library reads `instantActions` and `actionType`; its schema wants the other two.
  const actionId = master.createUuid();
  const actions = [{ actionId, actionType, actionName: actionType, blockingType: "HARD" }];
  return new Promise((resolve, reject) => {
    const handler = {
      onActionStateChanged: ({ actionStatus }) => {
        if (actionStatus === "RUNNING") return;
        say(actionType, actionStatus);
        resolve();
      },
      onActionError: reject,
    };
    master.initiateInstantActions(vehicle, { actions, instantActions: actions }, handler).catch(reject);
  });
}

async function main() {
  await master.start();
  await master.subscribe(Topic.Visualization, vehicle, () => {});
  await master.subscribe(Topic.State, vehicle, (state) => {
    for (const each of waiting) if (each.holds(state) && waiting.delete(each)) each.resolve();
  });
  await new Promise((resolve) => master.trackAgvs((id, state) => state === "ONLINE" && resolve()));
  await until(() => true);

  assign(orders.first);
  await until((state) => state.driving);
  const updated = assign(orders.update);
  await instant("startPause");
  await instant("stopPause");
  await updated;

  await assign(orders.distant);

  const long = assign(orders.long);
  await until((state) => state.driving);
  await Promise.all([instant("cancelOrder"), long]);
  await master.stop();
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
