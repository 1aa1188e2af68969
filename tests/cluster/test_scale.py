import pytest

from tools.benchmarks import cluster as benchmark

pytestmark = pytest.mark.xdist_group("slurm-images")


def test_ten_thousand_shards_take_one_query(slurm):
    found = benchmark.measure()
    assert "phi: 10,000 shards in 10,000 array tasks" in found["plan"].said
    assert "5,000 shards in 5,000 array tasks" in found["submit"].said
    assert "5000 of 10000 shards done\n  pending (" in found["status"].said
    assert "(5,000 in all)" in found["status"].said
    assert found["plan"].calls == {"scontrol": 1}
    assert found["status"].calls == {"squeue": 1}
    assert found["submit"].calls == {"squeue": 1, "sbatch": 8}  # three, and five trials
