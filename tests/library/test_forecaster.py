import pandas as pd
import pytest

import spark_hashtags as sh

SETTINGS = {"top": 2, "bin": "1d", "history": 21, "horizon": 3, "max_sweeps": 3}


def test_a_loaded_forecaster_gives_what_the_fitted_one_gave_and_looks_only_ahead(spark, posts, tmp_path):
    data = sh.Dataset(posts)
    model = sh.Forecaster(**SETTINGS).fit(data.before("2021-03-01"))
    model.save(tmp_path / "model")
    loaded = sh.load(tmp_path / "model")
    assert loaded.reach_model == model.reach_model
    for table in ("forecasts", "forecast_reach", "hcwmf_fits"):
        pd.testing.assert_frame_equal(loaded.predict(table=table), model.predict(table=table))
    pd.testing.assert_frame_equal(loaded.predict(data.before("2021-03-01")), model.predict(), rtol=0.05)
    later = loaded.predict(data.before("2021-03-05"), table="forecast_reach")
    assert set(later.horizon_end) == {pd.Timestamp("2021-03-08", tz="UTC")}
    for mistake in (lambda: loaded.predict(data.before("2021-02-01")), lambda: loaded.predict(table="reach")):
        with pytest.raises(sh.UserError):
            mistake()
