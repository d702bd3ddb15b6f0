// Rewrites each AsyncAPI 2 file in place as 3.0.0, with the AsyncAPI project's converter.
const fs = require("node:fs");
const { convert } = require("@asyncapi/converter");

for (const file of process.argv.slice(2)) {
  fs.writeFileSync(file, convert(fs.readFileSync(file, "utf8"), "3.0.0"));
}
