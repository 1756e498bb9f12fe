import functools

import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
import django.db.models.functions.comparison
import django.db.models.lookups
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
import pgvector.django.halfvec
import pgvector.django.indexes
from django.conf import settings
from django.db import migrations, models

import memgate.core.models.base
import memgate.memory.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("core", "0001_initial"),
        ("trajectories", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        pgvector.django.VectorExtension(),
        migrations.CreateModel(
            name="GateFit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("fit", models.JSONField(null=True)),
                ("report", models.JSONField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="gate_fits",
                        to="core.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Memory",
            fields=[
                (
                    "id",
                    memgate.core.models.base.IdField(
                        default=functools.partial(memgate.core.models.base.new_id, *("mem",)),
                        editable=False,
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("candidate", "Candidate"),
                            ("active", "Active"),
                            ("stale", "Stale"),
                            ("superseded", "Superseded"),
                            ("expired", "Expired"),
                            ("enforced", "Enforced"),
                            ("revoked", "Revoked"),
                            ("erased", "Erased"),
                        ],
                        default="candidate",
                        max_length=16,
                    ),
                ),
                ("status_reason", models.TextField(blank=True)),
                ("text", models.TextField()),
                ("kind", models.CharField(max_length=16)),
                ("scope", models.CharField(max_length=16)),
                (
                    "paths",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                (
                    "tags",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                (
                    "visibility",
                    models.CharField(
                        choices=[("private", "Private"), ("restricted", "Restricted"), ("shared", "Shared")],
                        max_length=16,
                    ),
                ),
                (
                    "readers",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=32), default=list, size=None
                    ),
                ),
                ("tier", models.CharField(max_length=16)),
                ("sensitive", models.BooleanField()),
                ("lifetime", models.CharField(max_length=40)),
                ("loaded_from", models.TextField(blank=True)),
                ("expires_at", models.DateTimeField(null=True)),
                ("occurrences", models.PositiveIntegerField(default=0)),
                ("relapses", models.PositiveIntegerField(default=0)),
                ("verified", models.BooleanField(default=False)),
                ("used_at", models.DateTimeField(default=django.utils.timezone.now)),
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
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="memories",
                        to="core.project",
                    ),
                ),
                (
                    "superseded_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="supersedes",
                        to="memory.memory",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Feedback",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField()),
                ("session", models.TextField()),
                (
                    "rating",
                    models.CharField(
                        choices=[("helpful", "Helpful"), ("irrelevant", "Irrelevant"), ("wrong", "Wrong")],
                        max_length=16,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="feedback",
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
                (
                    "memory",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="feedback",
                        to="memory.memory",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Candidate",
            fields=[
                (
                    "proposal",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="candidate",
                        serialize=False,
                        to="core.proposal",
                    ),
                ),
                ("verdict", models.JSONField()),
                ("needs_wording", models.BooleanField(default=False)),
                ("wording", models.TextField(blank=True)),
                (
                    "memory",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="candidates",
                        to="memory.memory",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="MemoryRevision",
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
                    "evidence_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                (
                    "decision",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="memory_revision",
                        to="core.decision",
                    ),
                ),
                (
                    "memory",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revisions",
                        to="memory.memory",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.AddField(
            model_name="memory",
            name="revision",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="memory.memoryrevision",
            ),
        ),
        migrations.CreateModel(
            name="Neighbour",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("relation", models.CharField(max_length=16)),
                ("why", models.TextField()),
                (
                    "memory",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="memory.memory"
                    ),
                ),
                (
                    "other",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="memory.memory"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Observation",
            fields=[
                (
                    "id",
                    memgate.core.models.base.IdField(
                        default=functools.partial(memgate.core.models.base.new_id, *("obs",)),
                        editable=False,
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "visibility",
                    models.CharField(
                        choices=[("private", "Private"), ("restricted", "Restricted"), ("shared", "Shared")],
                        max_length=16,
                    ),
                ),
                (
                    "readers",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=32), default=list, size=None
                    ),
                ),
                ("text", models.TextField()),
                ("session", models.TextField()),
                ("confidence", models.FloatField(null=True)),
                ("outcome", models.CharField(max_length=8)),
                ("relapse", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "memory",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="observations",
                        to="memory.memory",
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
                        related_name="observations",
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
            name="Evidence",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=16)),
                ("summary", models.TextField(blank=True)),
                ("quote", models.TextField(blank=True)),
                ("repository", models.TextField(blank=True)),
                ("commit", models.TextField(blank=True)),
                ("path", models.TextField(blank=True)),
                ("line", models.PositiveIntegerField(null=True)),
                ("origin", models.CharField(max_length=8)),
                ("checked", models.BooleanField(default=False)),
                (
                    "step",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="citations",
                        to="trajectories.step",
                    ),
                ),
                (
                    "observation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="evidence",
                        to="memory.observation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RecallDay",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("asked", models.PositiveIntegerField(default=0)),
                ("found", models.PositiveIntegerField(default=0)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="recall_days",
                        to="core.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Serving",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField()),
                ("session", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "memory",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="servings",
                        to="memory.memory",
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
            name="Wording",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField()),
                ("fingerprint", models.CharField(db_index=True, max_length=64)),
                (
                    "terms",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None),
                ),
                ("vector", pgvector.django.halfvec.HalfVectorField(null=True)),
                ("embedder", models.TextField(blank=True)),
                ("approved", models.BooleanField(default=False)),
                (
                    "memory",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="wordings",
                        to="memory.memory",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Checkout",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=200)),
                (
                    "stale_revisions",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                ("reported_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "token",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="core.token"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("token", "key"), name="one_checkout_per_key")
                ],
            },
        ),
        migrations.CreateModel(
            name="CitationCheck",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject", models.CharField(db_index=True, max_length=32)),
                ("key", models.CharField(max_length=64)),
                ("state", models.CharField(default="unchecked", max_length=16)),
                ("seen_in", models.CharField(blank=True, max_length=64)),
                ("stale_revision", models.PositiveIntegerField(null=True)),
                ("checked_at", models.DateTimeField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="citation_checks",
                        to="core.project",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "key"), name="one_citation_check")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="memoryrevision",
            constraint=models.UniqueConstraint(fields=("memory", "number"), name="one_memory_revision"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="memoryrevision",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n        IF TG_OP = 'UPDATE' AND NOT EXISTS (\n            SELECT FROM jsonb_each(to_jsonb(NEW)) AS changed\n            WHERE changed.value <> to_jsonb(OLD) -> changed.key\n            AND NOT (changed.key = ANY(ARRAY['content']::text[]) AND changed.value IN ('\"\"', '{}', '[]', 'null', '\"\\\\x\"'))\n        ) THEN RETURN NEW; END IF;\n        RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' is append-only';\n    ",
                    hash="fda92ca7488ddf8a10e12a7accdef9b49a4ced79",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_8264a",
                    table="memory_memoryrevision",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["project", "status"], name="memories_by_status"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("tier", "core")), fields=["project"], name="core_memories"
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("scope", "path")), fields=["project"], name="path_memories"
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("loaded_from", ""), _negated=True),
                fields=["project"],
                name="loaded_memories",
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("status__in", ["active", "enforced"]), _negated=True),
                    ("revision__isnull", False),
                    _connector="OR",
                ),
                name="only_approved_memories_are_live",
            ),
        ),
        migrations.AddConstraint(
            model_name="neighbour",
            constraint=models.UniqueConstraint(fields=("memory", "other"), name="one_relation"),
        ),
        migrations.AddConstraint(
            model_name="recallday",
            constraint=models.UniqueConstraint(fields=("project", "day"), name="one_recall_day"),
        ),
        migrations.AddConstraint(
            model_name="serving",
            constraint=models.UniqueConstraint(fields=("memory", "session", "revision"), name="served_once"),
        ),
        migrations.AddIndex(
            model_name="wording",
            index=models.Index(fields=["embedder"], name="wordings_by_embedder"),
        ),
        migrations.AddIndex(
            model_name="wording",
            index=django.contrib.postgres.indexes.GinIndex(
                memgate.memory.models.Lexemes("terms"), fastupdate=False, name="wordings_by_term"
            ),
        ),
        migrations.AddIndex(
            model_name="wording",
            index=pgvector.django.indexes.HnswIndex(
                django.contrib.postgres.indexes.OpClass(
                    django.db.models.functions.comparison.Cast(
                        "vector", pgvector.django.halfvec.HalfVectorField(dimensions=384)
                    ),
                    name="halfvec_ip_ops",
                ),
                condition=models.Q(
                    django.db.models.lookups.Exact(
                        models.Func("vector", function="vector_dims", output_field=models.IntegerField()), 384
                    ),
                    ("approved", True),
                ),
                ef_construction=200,
                name="approved_by_vector",
            ),
        ),
        migrations.AddIndex(
            model_name="wording",
            index=pgvector.django.indexes.HnswIndex(
                django.contrib.postgres.indexes.OpClass(
                    django.db.models.functions.comparison.Cast(
                        "vector", pgvector.django.halfvec.HalfVectorField(dimensions=384)
                    ),
                    name="halfvec_ip_ops",
                ),
                condition=models.Q(
                    django.db.models.lookups.Exact(
                        models.Func("vector", function="vector_dims", output_field=models.IntegerField()), 384
                    ),
                    ("approved", False),
                ),
                ef_construction=48,
                name="unapproved_by_vector",
            ),
        ),
    ]
