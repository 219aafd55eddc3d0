// Lists the operations in the order in which a user meets them.
const placeOf = (operation) => operation.getIn(["operation", "x-order"]);

SwaggerUIBundle({
  dom_id: "#api",
  url: "/v3/api-docs",
  deepLinking: true,
  operationsSorter: (one, other) => placeOf(one) - placeOf(other),
});
