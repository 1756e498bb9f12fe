"""A project's settings."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from memgate.core import actions
from memgate.core.forms import EditForm, posted
from memgate.core.models import Project, Role
from memgate.core.pages import PageRequest, go_to, page
from memgate.core.transactions import changing


class SettingsForm(EditForm):
    gate_threshold = forms.FloatField(
        required=False,
        min_value=0,
        max_value=1,
        help_text="Candidates that score below this are filtered. Empty: the gate's own. 0: filter nothing.",
        widget=forms.NumberInput({"step": "0.01"}),
    )
    lapse_days = forms.IntegerField(
        label="Days until a proposal lapses",
        min_value=1,
        max_value=3650,
        help_text="A proposal that nobody decides leaves the queue, and can be restored.",
    )
    rule_threshold = forms.IntegerField(
        min_value=1,
        max_value=100,
        help_text="Independent sessions that meet a lesson before a rule is proposed.",
    )
    skill_max_age_hours = forms.IntegerField(
        label="Hours that a client may serve its copy of a skill",
        min_value=0,
        max_value=8760,
        help_text="During an outage. A revocation cannot reach a client that is cut off.",
    )
    transcript_days = forms.IntegerField(
        label="Days to keep transcripts",
        required=False,
        min_value=1,
        max_value=3650,
        help_text="Older runs lose, for good, the steps that no memory or skill cites. Empty: keep them.",
    )
    usage_days = forms.IntegerField(
        label="Days to keep usage logs",
        required=False,
        min_value=30,  # the dashboard's window
        max_value=3650,
        help_text="Who was served what, ratings, judgements, skill pulls and hook hits. Once a serving is "
        "deleted, that session's repeat of the memory is no longer known as an echo. Empty: keep them.",
    )
    digest_webhook = forms.URLField(
        required=False,
        max_length=500,
        assume_scheme="https",
        help_text="A Slack-compatible address that gets the queue's count and age once a day.",
    )
    approves_by_policy = forms.BooleanField(
        label="Approve verified, low-risk memories by policy",
        required=False,
        help_text="Never skills, rules, flagged items or conflicts. The dashboard offers spot checks.",
    )
    needs_second_approver = forms.BooleanField(label="Skills need a second approver", required=False)
    requires_trial = forms.BooleanField(
        label="Skills need a trial",
        required=False,
        help_text="A reviewer runs `memgate skills trial` before any shared revision is published.",
    )
    forbids_self_approval = forms.BooleanField(
        label="Nobody approves their own proposal",
        required=False,
        help_text="This includes their agents' proposals and their own rewording, but nothing private.",
    )


@page(Role.ADMIN)
def settings(request: PageRequest) -> HttpResponse:
    actor = request.actor
    with changing(actor.project):
        current = Project.objects.values(*SettingsForm.base_fields).get(pk=actor.project.pk)
        form = SettingsForm(posted(request), current=current)
        if form.is_valid():
            actions.change_settings(actor, **form.changes)
            messages.success(request, "Settings saved.")
            return go_to(request, "core:settings")
    return render(request, "core/settings.html", {"form": form}, status=form.status)
