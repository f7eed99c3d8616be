/** Swagger UI shows an answer only when it is whole, so the event stream is asked to end. */
function ending(request) {
  const url = new URL(request.url);
  if (url.pathname === "/api/stream") url.searchParams.set("follow", "false");
  return Object.assign(request, { url: url.href });
}

SwaggerUIBundle({
  // A relative URL would inherit any password in the page's own, which fetch refuses.
  url: `${location.origin}/openapi.json`,
  dom_id: "#docs",
  deepLinking: true,
  requestInterceptor: ending,
  validatorUrl: null, // or Swagger UI would send this server's address to its makers' site
});
