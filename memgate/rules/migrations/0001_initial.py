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
        ("memory", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Rule",
            fields=[
                (
                    "id",
                    memgate.core.models.base.IdField(
                        default=functools.partial(memgate.core.models.base.new_id, *("rul",)),
                        editable=False,
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.SlugField(max_length=64)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("proposed", "Proposed"),
                            ("active", "Active"),
                            ("withheld", "Withheld"),
                            ("revoked", "Revoked"),
                        ],
                        default="proposed",
                        max_length=16,
                    ),
                ),
                ("status_reason", models.TextField(blank=True)),
                (
                    "memory",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="rules",
                        to="memory.memory",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="rules", to="core.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FalseHit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField()),
                ("reason", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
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
                    "rule",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="false_hits",
                        to="rules.rule",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RuleDraft",
            fields=[
                (
                    "proposal",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="rule_draft",
                        serialize=False,
                        to="core.proposal",
                    ),
                ),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("written", "Written"),
                            ("repeated", "Repeated"),
                            ("climb", "Climb"),
                            ("false_hit", "False Hit"),
                            ("withheld", "Withheld"),
                        ],
                        max_length=16,
                    ),
                ),
                ("backtest", models.JSONField(null=True)),
                (
                    "memory",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="rule_drafts",
                        to="memory.memory",
                    ),
                ),
                (
                    "rule",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="drafts", to="rules.rule"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RuleRevision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("content", models.JSONField()),
                (
                    "decision",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="rule_revision",
                        to="core.decision",
                    ),
                ),
                (
                    "rule",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="revisions", to="rules.rule"
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.AddField(
            model_name="rule",
            name="revision",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="rules.rulerevision",
            ),
        ),
        migrations.CreateModel(
            name="Installation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("checkout", models.CharField(max_length=200)),
                ("reported_at", models.DateTimeField(default=django.utils.timezone.now)),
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
                    "rule",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="installations",
                        to="rules.rule",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="rules.rulerevision"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Hit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=200)),
                ("revision", models.PositiveIntegerField()),
                ("action", models.CharField(max_length=8)),
                ("client", models.TextField(blank=True)),
                ("session", models.TextField()),
                ("subject", models.TextField(blank=True)),
                ("at", models.DateTimeField()),
                (
                    "rule",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="hits", to="rules.rule"
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["rule", "at"], name="hits_by_time")],
                "constraints": [models.UniqueConstraint(fields=("rule", "key"), name="one_hit_per_key")],
            },
        ),
        migrations.CreateModel(
            name="Findings",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField()),
                ("count", models.PositiveIntegerField()),
                ("examples", models.JSONField(default=list)),
                ("reported_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "rule",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="findings", to="rules.rule"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("rule", "revision"), name="latest_findings")],
            },
        ),
        migrations.AddConstraint(
            model_name="rulerevision",
            constraint=models.UniqueConstraint(fields=("rule", "number"), name="one_rule_revision"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="rulerevision",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n        IF TG_OP = 'UPDATE' AND NOT EXISTS (\n            SELECT FROM jsonb_each(to_jsonb(NEW)) AS changed\n            WHERE changed.value <> to_jsonb(OLD) -> changed.key\n            AND NOT (changed.key = ANY(ARRAY['content']::text[]) AND changed.value IN ('\"\"', '{}', '[]', 'null', '\"\\\\x\"'))\n        ) THEN RETURN NEW; END IF;\n        RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' is append-only';\n    ",
                    hash="0267735ad69f3615de625e6a21c284455b457521",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_3cb25",
                    table="rules_rulerevision",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="rule",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_rule_per_name"),
        ),
        migrations.AddConstraint(
            model_name="rule",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("status", "active"), _negated=True),
                    ("revision__isnull", False),
                    _connector="OR",
                ),
                name="only_approved_rules_are_active",
            ),
        ),
    ]
