module.exports = {
  // Clients read the id from any page. The tests need to know it beforehand.
  generateBuildId: () => "B1",
  outputFileTracingRoot: require("path").dirname(__dirname),
};
