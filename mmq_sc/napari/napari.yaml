name: mmq-sc
# napari names a dock by display_name when the menu opens it, and by name when code does.
display_name: mmq-sc
categories: [Measurement, Visualization]
contributions:
  commands:
    - id: mmq-sc.read_fcs
      title: Read an FCS file as points
      python_name: mmq_sc.napari._readers:fcs_reader
    - id: mmq-sc.read_cohort
      title: Open a saved cohort
      python_name: mmq_sc.napari._readers:cohort_reader
    - id: mmq-sc.quantize
      title: Quantize the selected layers
      python_name: mmq_sc.napari._quantize:QuantizeWidget
    - id: mmq-sc.cohort
      title: Explore a cohort
      python_name: mmq_sc.napari._dock:CohortDock
    - id: mmq-sc.axes
      title: Choose the markers that points are placed on
      python_name: mmq_sc.napari._axes:AxesWidget
    - id: mmq-sc.tissue
      title: Simulate a tissue cohort
      python_name: mmq_sc.napari._sample_data:tissue_layers
  readers:
    - command: mmq-sc.read_fcs
      filename_patterns: ["*.fcs", "*.lmd"]
    - command: mmq-sc.read_cohort
      filename_patterns: ["*.h5ad"]
  widgets:
    - command: mmq-sc.quantize
      display_name: Quantize
    - command: mmq-sc.cohort
      display_name: Cohort
    - command: mmq-sc.axes
      display_name: Marker axes
  sample_data:
    - command: mmq-sc.tissue
      key: tissue
      display_name: Simulated tissue cohort
