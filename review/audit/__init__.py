"""Reading the audit log. It lives here because an event's subject can be an item of any app."""
