"""Published skills for programs (`SkillLibrary`) and for a repository's agents (`memgate skills`)."""

from memgate.client.skills.library import Catalogue, CatalogueEntry, SkillLibrary, SkillText

__all__ = ["Catalogue", "CatalogueEntry", "SkillLibrary", "SkillText"]
