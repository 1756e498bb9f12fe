"""Teams, projects, access, proposals, audit and jobs."""
