"""Self-contained HTML pages. `page` builds them all, and each other module gives the sections of one kind."""
