import functools

import django.contrib.postgres.fields
import django.contrib.postgres.indexes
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
        ("trajectories", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Draft",
            fields=[
                (
                    "proposal",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="skill_draft",
                        serialize=False,
                        to="core.proposal",
                    ),
                ),
                ("fingerprint", models.CharField(max_length=64)),
                (
                    "sources",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=32), default=list, size=None
                    ),
                ),
                ("evidence", models.JSONField(default=list)),
                ("trigger_tests", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    memgate.core.models.base.IdField(
                        default=functools.partial(memgate.core.models.base.new_id, *("rev",)),
                        editable=False,
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("digest", models.CharField(max_length=64)),
                ("content", models.JSONField()),
                ("description", models.TextField()),
                ("triggers", models.JSONField()),
                ("skill_md", models.TextField()),
                ("archive_sha256", models.CharField(max_length=64)),
                (
                    "scope",
                    models.CharField(choices=[("repository", "Repository"), ("team", "Team")], max_length=16),
                ),
                (
                    "visibility",
                    models.CharField(
                        choices=[("private", "Private"), ("restricted", "Restricted"), ("shared", "Shared")],
                        max_length=16,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "decision",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="skill_revision",
                        to="core.decision",
                    ),
                ),
                (
                    "draft",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revisions",
                        to="skills.draft",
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
            ],
        ),
        migrations.CreateModel(
            name="DraftFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", models.TextField()),
                ("data", models.BinaryField()),
                (
                    "draft",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="files", to="skills.draft"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Feed",
            fields=[
                (
                    "id",
                    memgate.core.models.base.IdField(
                        default=functools.partial(memgate.core.models.base.new_id, *("fed",)),
                        editable=False,
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=150)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="skill_feeds",
                        to="core.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Revocation",
            fields=[
                (
                    "revision",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="revocation",
                        serialize=False,
                        to="skills.revision",
                    ),
                ),
                ("reason", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="RevokedSource",
            fields=[
                (
                    "trajectory",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="revocation",
                        serialize=False,
                        to="trajectories.trajectory",
                    ),
                ),
                ("reason", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Skill",
            fields=[
                (
                    "id",
                    memgate.core.models.base.IdField(
                        default=functools.partial(memgate.core.models.base.new_id, *("skl",)),
                        editable=False,
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=64)),
                ("deprecation", models.TextField(blank=True)),
                (
                    "latest",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="skills.revision",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="skills", to="core.project"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="revision",
            name="skill",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="revisions", to="skills.skill"
            ),
        ),
        migrations.CreateModel(
            name="Holding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("place", models.CharField(blank=True, max_length=100)),
                ("seen_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("told_at", models.DateTimeField(null=True)),
                (
                    "feed",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="skills.feed",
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
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="holdings",
                        to="skills.revision",
                    ),
                ),
                (
                    "skill",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="holdings",
                        to="skills.skill",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="draft",
            name="skill",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="drafts", to="skills.skill"
            ),
        ),
        migrations.CreateModel(
            name="Snapshot",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                (
                    "revisions",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=32), size=None
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="skill_snapshots",
                        to="core.project",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="Use",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("session", models.CharField(blank=True, max_length=200)),
                (
                    "outcome",
                    models.CharField(
                        choices=[("success", "Success"), ("failure", "Failure"), ("unknown", "Unknown")],
                        default="unknown",
                        max_length=16,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="uses", to="skills.revision"
                    ),
                ),
                (
                    "token",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="core.token"
                    ),
                ),
            ],
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="draftfile",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n        IF TG_OP = 'UPDATE' AND NOT EXISTS (\n            SELECT FROM jsonb_each(to_jsonb(NEW)) AS changed\n            WHERE changed.value <> to_jsonb(OLD) -> changed.key\n            AND NOT (changed.key = ANY(ARRAY['path', 'data']::text[]) AND changed.value IN ('\"\"', '{}', '[]', 'null', '\"\\\\x\"'))\n        ) THEN RETURN NEW; END IF;\n        RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' is append-only';\n    ",
                    hash="508d3ff906cd5355170565623f23034878018f66",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_cd486",
                    table="skills_draftfile",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddField(
            model_name="revocation",
            name="user",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="revokedsource",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n        IF TG_OP = 'UPDATE' AND NOT EXISTS (\n            SELECT FROM jsonb_each(to_jsonb(NEW)) AS changed\n            WHERE changed.value <> to_jsonb(OLD) -> changed.key\n            AND NOT (changed.key = ANY(ARRAY['reason']::text[]) AND changed.value IN ('\"\"', '{}', '[]', 'null', '\"\\\\x\"'))\n        ) THEN RETURN NEW; END IF;\n        RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' is append-only';\n    ",
                    hash="5e8ea7674e0132b3735b53867dbfdb1ab02b1366",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_04565",
                    table="skills_revokedsource",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="skill",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_skill_per_name"),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(
                fields=("skill", "number"), name="revision_numbers_are_unique"
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="revision",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n        IF TG_OP = 'UPDATE' AND NOT EXISTS (\n            SELECT FROM jsonb_each(to_jsonb(NEW)) AS changed\n            WHERE changed.value <> to_jsonb(OLD) -> changed.key\n            AND NOT (changed.key = ANY(ARRAY['digest', 'content', 'description', 'triggers', 'skill_md', 'archive_sha256']::text[]) AND changed.value IN ('\"\"', '{}', '[]', 'null', '\"\\\\x\"'))\n        ) THEN RETURN NEW; END IF;\n        RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' is append-only';\n    ",
                    hash="9d268ee775a832518992032f311aba97dfd0c59a",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_de86b",
                    table="skills_revision",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="holding",
            constraint=models.UniqueConstraint(
                fields=("skill", "token", "feed", "place"), name="one_holding_per_place", nulls_distinct=False
            ),
        ),
        migrations.AddIndex(
            model_name="draft",
            index=django.contrib.postgres.indexes.GinIndex(fields=["sources"], name="drafts_by_source"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="draft",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n        IF TG_OP = 'UPDATE' AND NOT EXISTS (\n            SELECT FROM jsonb_each(to_jsonb(NEW)) AS changed\n            WHERE changed.value <> to_jsonb(OLD) -> changed.key\n            AND NOT (changed.key = ANY(ARRAY['fingerprint', 'evidence', 'trigger_tests']::text[]) AND changed.value IN ('\"\"', '{}', '[]', 'null', '\"\\\\x\"'))\n        ) THEN RETURN NEW; END IF;\n        RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' is append-only';\n    ",
                    hash="6494d12e1a8e45c805f8df2a798080ecdb4d9045",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_8a23e",
                    table="skills_draft",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="snapshot",
            constraint=models.UniqueConstraint(
                fields=("project", "number"), name="snapshot_numbers_are_unique"
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="snapshot",
            trigger=pgtrigger.compiler.Trigger(
                name="fixed",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="bcc59eb3e51fa71258f2c7c2de68abff5074f978",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_fixed_b033d",
                    table="skills_snapshot",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="use",
            constraint=models.UniqueConstraint(
                fields=("revision", "token", "session"), name="a_session_counts_once"
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="revocation",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n        IF TG_OP = 'UPDATE' AND NOT EXISTS (\n            SELECT FROM jsonb_each(to_jsonb(NEW)) AS changed\n            WHERE changed.value <> to_jsonb(OLD) -> changed.key\n            AND NOT (changed.key = ANY(ARRAY['reason']::text[]) AND changed.value IN ('\"\"', '{}', '[]', 'null', '\"\\\\x\"'))\n        ) THEN RETURN NEW; END IF;\n        RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' is append-only';\n    ",
                    hash="8f9db0a549effd0ec295ad0ad9eca8387c50775a",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_2e740",
                    table="skills_revocation",
                    when="BEFORE",
                ),
            ),
        ),
    ]
