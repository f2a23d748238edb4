// Runs the staged firmware in the current folder on MicroPython for WebAssembly, in lock step:
//
//     node wasm.mjs PACKAGE HOST MOTOR CLOCK
//
// Calling JavaScript from Python allocates, so each open file is given to it as a device.

import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";

const [folder, ...files] = process.argv.slice(2);
const { loadMicroPython } = await import(pathToFileURL(path.join(folder, "micropython.mjs")));
const python = await loadMicroPython({
  url: path.join(folder, "micropython-ulab.wasm"),
  heapsize: 8 << 20,
});
const { FS } = python;

function stage(source, target) {
  FS.mkdirTree(target);
  for (const entry of fs.readdirSync(source, { withFileTypes: true })) {
    const [from, to] = [path.join(source, entry.name), `${target}/${entry.name}`];
    if (entry.isDirectory()) stage(from, to);
    else FS.writeFile(to, fs.readFileSync(from));
  }
}

function device(file, index) {
  const id = FS.makedev(64, index);
  FS.registerDevice(id, {
    read: (stream, heap, at, size) => fs.readSync(Number(file), heap, at, size),
    write: (stream, heap, at, size) => fs.writeSync(Number(file), heap, at, size),
  });
  FS.mkdev(`/dev/port${index}`, id);
  return `"/dev/port${index}"`;
}

stage(".", "/lib");
try {
  python.runPython(`import unix; unix.main("/lib/trundle.cfg", ${files.map(device).join(", ")})`);
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
