"""One module for each part of the API. `app.ROUTERS` lists them."""
