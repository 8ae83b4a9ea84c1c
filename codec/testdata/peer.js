// Reads lines of "operation hex", and answers each with hex, or ! for an error.
const operations = {
  encodeURI,
  decodeURI,
  encodeURIComponent,
  decodeURIComponent,
  encodeForm: (s) => new URLSearchParams([["", s]]).toString().slice(1),
  reencodeForm: (s) => new URLSearchParams("&" + s).toString(),
};

require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const [operation, hex] = line.split(" ");
  const run = operations[operation];
  try {
    console.log(Buffer.from(run(Buffer.from(hex, "hex").toString())).toString("hex"));
  } catch (error) {
    if (!(error instanceof URIError)) throw error;
    console.log("!");
  }
});
