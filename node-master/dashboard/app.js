// Built from web/dashboard.
