"""Pictures of domains, problems, references and graphs, on the caller's axes."""
