"""Write simulated tissue as a steinbock working directory."""

import numpy as np
import pandas as pd
import tifffile


def write_steinbock(folder, samples):
    """Give the sheet. Each table has its own order of rows, so that only a join by Object is right."""
    rng, rows = np.random.default_rng(0), []
    for name in ("intensities", "regionprops", "masks", "img"):
        (folder / name).mkdir(parents=True)
    for sample, source in samples.sources.items():
        for region in source.regions:
            image, obs = f"{sample}_{region.name}", region.obs().set_index("Object")
            tables = {
                "intensities": pd.DataFrame(region.table.matrix, obs.index, samples.markers).astype(float),
                "regionprops": obs.drop(columns="true_population"),
            }
            for name, table in tables.items():
                table.sample(frac=1, random_state=rng).to_csv(folder / name / f"{image}.csv")
            stack = np.array(list(region.channels().values()), np.float32)
            tifffile.imwrite(folder / "img" / f"{image}.tiff", stack[None, None, ..., None], imagej=True)
            tifffile.imwrite(folder / "masks" / f"{image}.tiff", region.mask(), imagej=True)
            rows.append((f"{image}.tiff", sample, samples.metadata.loc[sample, "condition"]))
    channels = [f"Nd{142 + number}" for number in range(len(samples.markers))]
    panel = pd.DataFrame({"channel": ["Xe131", *channels], "name": ["", *samples.markers], "keep": 1})
    panel.loc[0, "keep"] = 0
    panel.to_csv(folder / "panel.csv", index=False)
    return pd.DataFrame(rows, columns=["image", "sample_id", "condition"])
