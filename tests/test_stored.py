from pathlib import Path

import stored_cohort

from mmq_sc.data.schema import SCHEMA


def test_a_cohort_of_every_schema_opens_whole_and_takes_new_samples():
    for schema in range(1, SCHEMA + 1):
        stored_cohort.check(Path(__file__).with_name("stored") / f"schema{schema}.h5ad")
