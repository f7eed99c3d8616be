// Without `validatorUrl: null`, Swagger UI would send this server's address to its makers' site.
SwaggerUIBundle({ url: "/openapi.json", dom_id: "#docs", validatorUrl: null, deepLinking: true });
