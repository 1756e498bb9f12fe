import django.db.models.deletion
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("core", "0001_initial"),
        ("trajectories", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Scouted",
            fields=[
                (
                    "trajectory",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="scouted",
                        serialize=False,
                        to="trajectories.trajectory",
                    ),
                ),
                ("step_count", models.PositiveIntegerField()),
                ("outcome", models.CharField(max_length=16)),
                ("marks", models.JSONField()),
                ("is_new", models.BooleanField(default=True)),
            ],
        ),
        migrations.CreateModel(
            name="Nomination",
            fields=[
                (
                    "proposal",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="nomination",
                        serialize=False,
                        to="core.proposal",
                    ),
                ),
                (
                    "draft",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.proposal",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="core.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("last_step", models.PositiveIntegerField()),
                ("outcome", models.CharField(max_length=16)),
                (
                    "trajectory",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="nominated",
                        to="trajectories.trajectory",
                    ),
                ),
                (
                    "nomination",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="members",
                        to="nominations.nomination",
                    ),
                ),
            ],
            options={
                "ordering": ["trajectory_id"],
                "constraints": [
                    models.UniqueConstraint(fields=("nomination", "trajectory"), name="nominated_once")
                ],
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="member",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n        IF TG_OP = 'UPDATE' AND NOT EXISTS (\n            SELECT FROM jsonb_each(to_jsonb(NEW)) AS changed\n            WHERE changed.value <> to_jsonb(OLD) -> changed.key\n            AND NOT (changed.key = ANY(ARRAY[]::text[]) AND changed.value IN ('\"\"', '{}', '[]', 'null', '\"\\\\x\"'))\n        ) THEN RETURN NEW; END IF;\n        RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' is append-only';\n    ",
                    hash="bd192c1ea46ebb11b792ce860e6e46915338f1be",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_4cb08",
                    table="nominations_member",
                    when="BEFORE",
                ),
            ),
        ),
    ]
