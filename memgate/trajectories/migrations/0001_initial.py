import functools

import django.db.models.deletion
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models

import memgate.core.models.base


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("core", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Trajectory",
            fields=[
                (
                    "id",
                    memgate.core.models.base.IdField(
                        default=functools.partial(memgate.core.models.base.new_id, *("trj",)),
                        editable=False,
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("key", models.TextField()),
                ("format", models.CharField(max_length=32)),
                ("session", models.TextField(blank=True)),
                ("agent", models.TextField(blank=True)),
                ("title", models.TextField(blank=True)),
                ("cwd", models.TextField(blank=True)),
                ("remote", models.TextField(blank=True)),
                ("task", models.TextField(blank=True)),
                ("outcome", models.CharField(default="unknown", max_length=16)),
                ("step_count", models.PositiveIntegerField(default=0)),
                ("examined_steps", models.PositiveIntegerField(default=0)),
                ("tool_calls", models.PositiveIntegerField(default=0)),
                ("tool_errors", models.PositiveIntegerField(default=0)),
                ("human_messages", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("grown_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("trimmed_at", models.DateTimeField(null=True)),
                ("erased_at", models.DateTimeField(null=True)),
                (
                    "outcome_set_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="trajectories",
                        to="core.project",
                    ),
                ),
                (
                    "token",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.token",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Step",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("key", models.TextField()),
                ("kind", models.CharField(max_length=16)),
                ("text", models.TextField(blank=True)),
                ("line", models.PositiveIntegerField(null=True)),
                ("at", models.DateTimeField(null=True)),
                ("subagent", models.TextField(blank=True)),
                ("tool", models.TextField(blank=True)),
                ("effect", models.CharField(blank=True, max_length=16)),
                ("arguments", models.JSONField(default=dict)),
                ("command", models.TextField(blank=True)),
                ("paths", models.JSONField(default=list)),
                ("answers", models.TextField(blank=True)),
                ("status", models.CharField(blank=True, max_length=16)),
                ("exit_code", models.BigIntegerField(null=True)),
                (
                    "trajectory",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="steps",
                        to="trajectories.trajectory",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.AddConstraint(
            model_name="trajectory",
            constraint=models.UniqueConstraint(fields=("project", "key"), name="one_trajectory_per_run"),
        ),
        migrations.AddIndex(
            model_name="step",
            index=models.Index(fields=["key"], name="steps_by_key"),
        ),
        migrations.AddConstraint(
            model_name="step",
            constraint=models.UniqueConstraint(fields=("trajectory", "number"), name="one_step_per_number"),
        ),
        migrations.AddConstraint(
            model_name="step",
            constraint=models.UniqueConstraint(fields=("trajectory", "key"), name="one_step_per_key"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="step",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n        IF TG_OP = 'UPDATE' AND NOT EXISTS (\n            SELECT FROM jsonb_each(to_jsonb(NEW)) AS changed\n            WHERE changed.value <> to_jsonb(OLD) -> changed.key\n            AND NOT (changed.key = ANY(ARRAY['text', 'arguments', 'command', 'paths', 'tool', 'subagent']::text[]) AND changed.value IN ('\"\"', '{}', '[]', 'null', '\"\\\\x\"'))\n        ) THEN RETURN NEW; END IF;\n        RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' is append-only';\n    ",
                    hash="370d61057d8208a9c02c6e584408f7994c1c0eb4",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_59541",
                    table="trajectories_step",
                    when="BEFORE",
                ),
            ),
        ),
    ]
