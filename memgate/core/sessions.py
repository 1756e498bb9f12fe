"""Django's sessions in the database. Every page reads one, so that query is prepared."""

from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from memgate.core.prepared import Slot, prepared


@prepared
def _unexpired() -> QuerySet[Session]:
    return Session.objects.filter(session_key=Slot("key"), expire_date__gt=Slot("now"))


class SessionStore(db.SessionStore):
    def _get_session_from_db(self) -> Session | None:
        session = _unexpired().first(key=self.session_key, now=timezone.now())
        if not session:
            self._session_key = None
        return session
