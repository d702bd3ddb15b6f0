// Validates each file with the AsyncAPI project's parser. Prints {file: [error, ...]} as JSON.
const { Parser, fromFile } = require("@asyncapi/parser");

async function main(files) {
  const parser = new Parser();
  const errors = {};
  for (const file of files) {
    const diagnostics = await fromFile(parser, file).validate();
    errors[file] = diagnostics
      .filter((d) => d.severity === 0)
      .map((d) => `line ${d.range.start.line + 1}: ${d.path.join(".")}: ${d.message}`);
  }
  console.log(JSON.stringify(errors));
}

main(process.argv.slice(2));
