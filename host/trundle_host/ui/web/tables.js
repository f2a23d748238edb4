// The tables of a report, as ui/report/table.py states them.

const ROWS_AT_ONCE = 200;

/** Makes a part of a table go to a moment when it is chosen. */
function leadsTo(part, t, jump) {
  if (t === null) return part;
  part.tabIndex = 0;
  const go = (event) => {
    event.stopPropagation();
    jump(t);
  };
  part.addEventListener("click", go);
  part.addEventListener("keydown", (event) => event.key === "Enter" && go(event));
  return part;
}

function tableCard({ id, title, note, headings, right, rows }, jump) {
  const cell = ([text, badge, t_s], column, go) => {
    const content = badge ? element("span", `badge ${badge}`, text) : text;
    const made = element("td", right.includes(column) ? "number" : "", content);
    made.dataset.heading = headings[column];
    return leadsTo(made, t_s, go);
  };
  const body = Object.assign(element("tbody"), { id });
  const more = element("button", "more", "Show more");
  const showMore = () => {
    const next = rows.slice(body.children.length, body.children.length + ROWS_AT_ONCE);
    for (const [cells, t_s, place] of next) {
      const go = (t) => jump(t, place);
      body.append(leadsTo(element("tr", "", ...cells.map((each, column) => cell(each, column, go))), t_s, go));
    }
    more.hidden = body.children.length === rows.length;
  };
  more.addEventListener("click", showMore);
  showMore();
  const head = element("tr", "", ...headings.map((text, column) => element("th", right.includes(column) ? "number" : "", text)));
  const table = element("table", "", element("thead", "", head), body);
  const heading = element("h2", "", `${title} `, element("span", "muted", note));
  return Object.assign(element("section", "card", heading, element("div", "scroll", table), more), { id: `${id}-card` });
}
