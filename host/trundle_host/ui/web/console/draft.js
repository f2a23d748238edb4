// The layout in this page: its history, its copy in the browser's storage, and its file.

const MOST_UNDOS = 100;
const DRAFT_VERSION = 1;

/** Its event is "change". */
class Draft extends EventTarget {
  constructor(link) {
    super();
    this.link = link;
    this.file = null; // As `console.read_layout` gave it.
    this.drawing = new Drawing();
    this.text = this.savedText = JSON.stringify(this.drawing);
    [this.past, this.future] = [[], []];
    this.isStored = true;
    addEventListener("beforeunload", (event) => this.isUnsaved && !this.isStored && event.preventDefault());
  }

  get isUnsaved() {
    return this.text !== this.savedText;
  }

  get key() {
    return `draft of ${this.file.path}`;
  }

  /** Unsaved work from an earlier visit comes before the file, unless it is to be discarded. */
  async load(discard = false) {
    const { layout, ...file } = await this.link.call("console.read_layout");
    const saved = new Drawing(JSON.stringify(layout));
    const reserved = [...saved.nodes.keys(), ...saved.stations.keys()];
    this.file = { ...file, reserved };
    this.savedText = JSON.stringify(saved);
    [this.past, this.future] = [[], []];
    const stored = discard ? null : JSON.parse(localStorage.getItem(this.key));
    if (stored?.version !== DRAFT_VERSION || stored.text === this.savedText) return this.show(this.savedText);
    // The work goes on from the file as it was then, so saving notices if that has changed since.
    const { sealed, revision } = stored;
    if (sealed === file.sealed) this.past.push(this.savedText);
    Object.assign(this.file, { sealed, revision, reserved: stored.reserved });
    this.show(stored.text);
    notify("Your unsaved changes to the layout are back.", "warning");
  }

  /** Call it after changing `drawing`. Everything since the last call is one step to undo. */
  commit() {
    const text = JSON.stringify(this.drawing);
    if (text === this.text) return;
    if (this.past.push(this.text) > MOST_UNDOS) this.past.shift();
    this.future = [];
    this.text = text;
    this.store();
  }

  undo() {
    this.step(this.past, this.future);
  }

  redo() {
    this.step(this.future, this.past);
  }

  step(from, to) {
    if (!from.length) return;
    to.push(this.text);
    this.show(from.pop());
  }

  show(text = this.text) {
    [this.text, this.drawing] = [text, new Drawing(text)];
    this.store();
  }

  store() {
    const { sealed, revision, reserved } = this.file;
    const stored = { version: DRAFT_VERSION, text: this.text, sealed, revision, reserved };
    try {
      if (this.isUnsaved) localStorage.setItem(this.key, JSON.stringify(stored));
      else if (this.hasStored) localStorage.removeItem(this.key); // Otherwise it is another tab's.
      this.hasStored = this.isUnsaved;
      this.isStored = true;
    } catch {
      this.isStored = false; // The browser's storage is full, and the editor says so.
    }
    this.dispatchEvent(new Event("change"));
  }

  async save() {
    const { text, file } = this;
    const params = { layout: this.drawing, sealed: file.sealed, revision: file.revision };
    const { revision, warnings } = await this.link.call("console.save_layout", params);
    [file.revision, this.savedText] = [revision, text];
    this.store();
    notify(warnings.map(sentence).join(" "), "warning");
  }

  async download(format) {
    const params = { layout: this.drawing, sealed: this.file.sealed, format };
    const { text, warnings } = await this.link.call("console.layout_text", params);
    const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
    const download = `${this.file.name.replace(/\.[^.]*$/, "") || "layout"}.${format}`;
    Object.assign(element("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
    notify(warnings.map(sentence).join(" "), "warning");
  }
}
