"""Rules as deterministic checks: their schema, the matcher, the hook and the exports. No Django here."""
