"""Erasure: removing an item's text from every table. Ids, who decided what, and the audit chain stay."""
