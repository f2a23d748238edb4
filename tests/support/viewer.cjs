// Reads an MCAP file as Foxglove does, by its index and its schemas, and prints it as JSON.
// node viewer.cjs FILE, with NODE_PATH naming the folder of the packages.

const { readFileSync } = require("node:fs");
const { McapIndexedReader, McapStreamReader } = require("@mcap/core");
const { parse } = require("@foxglove/rosmsg");
const { MessageReader } = require("@foxglove/rosmsg2-serialization");
const official = require("@foxglove/schemas/jsonschema");
const { decompress } = require("fzstd");

const bytes = readFileSync(process.argv[2]);
const decompressHandlers = { zstd: (data) => decompress(data) };
const text = (data) => new TextDecoder().decode(data);

async function byIndex() {
  const readable = {
    size: async () => BigInt(bytes.length),
    read: async (at, size) => bytes.subarray(Number(at), Number(at + size)),
  };
  const reader = await McapIndexedReader.Initialize({ readable, decompressHandlers });
  const records = [...reader.schemasById.values(), ...reader.channelsById.values()];
  for await (const message of reader.readMessages({ validateCrcs: true })) records.push(message);
  return records;
}

// Foxglove does this with a file that has no index, as when its recorder was killed.
function asStream() {
  const reader = new McapStreamReader({ decompressHandlers, validateCrcs: true });
  reader.append(bytes);
  const records = [];
  for (let record; (record = reader.nextRecord()); ) records.push(record);
  return records;
}

function decoder(schema) {
  if (schema.encoding === "jsonschema") return (data) => JSON.parse(text(data));
  const reader = new MessageReader(parse(text(schema.data), { ros2: true }));
  return (data) => reader.readMessage(data);
}

function plain(_, value) {
  if (typeof value === "bigint") return Number(value);
  return ArrayBuffer.isView(value) ? Array.from(value) : value;
}

async function main() {
  const [schemas, channels, topics] = [{}, {}, {}];
  for (const record of process.argv[3] === "--stream" ? asStream() : await byIndex()) {
    if (record.type === "Schema") schemas[record.id] = record;
    if (record.type === "Channel" && !channels[record.id]) {
      const schema = schemas[record.schemaId];
      topics[record.topic] = {
        name: schema.name,
        schema: schema.encoding === "jsonschema" ? JSON.parse(text(schema.data)) : null,
        official: Object.values(official).find((each) => each?.title === schema.name) ?? null,
        messages: [],
      };
      channels[record.id] = [topics[record.topic].messages, decoder(schema)];
    }
    if (record.type === "Message") {
      const [messages, decode] = channels[record.channelId];
      messages.push(decode(record.data));
    }
  }
  process.stdout.write(JSON.stringify(topics, plain));
}

main();
