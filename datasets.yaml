# The public data behind mmq_sc.datasets. Files are cached in $MMQ_SC_DATA/<data set>/.
# A licence is that of the host. Entries of type `manual` have a landing page and no direct download.

datasets:
  bcr_xl:
    type: fcs
    shape: [172791, 35]
    doc_header: Mass cytometry of blood cells from 8 donors, with and without BCR-XL stimulation.
    citation: Bodenmiller et al. 2012, Nature Biotechnology 30:858
    license: None stated by the host; the cohort is also in HDCytoData (MIT)
    size: 24.2 MB
    files:
      - name: sample_table_bodenmiller_2012.csv
        url: https://raw.githubusercontent.com/ChristofSeiler/Ascona_Talk/0797742e2ff6939aad12ea2a9b91b2d5fd8a34f1/sample_table_bodenmiller_2012.csv
        sha256: 8a60ec2a7a165841d8369363ea606096d2888f4b57efc259affffc4c1d23f981
      - name: PBMC8_30min_patient1_BCR-XL.fcs
        url: https://raw.githubusercontent.com/ChristofSeiler/Ascona_Talk/0797742e2ff6939aad12ea2a9b91b2d5fd8a34f1/PBMC8_30min_patient1_BCR-XL.fcs
        sha256: d2a70d9d63eb4c99248e14ff508518bc554a065a6fbde59be522a7fabf6a635f
      - name: PBMC8_30min_patient1_Reference.fcs
        url: https://raw.githubusercontent.com/ChristofSeiler/Ascona_Talk/0797742e2ff6939aad12ea2a9b91b2d5fd8a34f1/PBMC8_30min_patient1_Reference.fcs
        sha256: 85d34c5727985348a4058b842e76677c7e2457ad3576e29a5c044edc0d21da1a
      - name: PBMC8_30min_patient2_BCR-XL.fcs
        url: https://raw.githubusercontent.com/ChristofSeiler/Ascona_Talk/0797742e2ff6939aad12ea2a9b91b2d5fd8a34f1/PBMC8_30min_patient2_BCR-XL.fcs
        sha256: e4e08652785ade6d86cb0d22510586307b0d5f96bca360306d05ba401afb0dc8
      - name: PBMC8_30min_patient2_Reference.fcs
        url: https://raw.githubusercontent.com/ChristofSeiler/Ascona_Talk/0797742e2ff6939aad12ea2a9b91b2d5fd8a34f1/PBMC8_30min_patient2_Reference.fcs
        sha256: 674f80ae53933a4086f89a63e98d18e0a0e591655feab7e48cee03c0767a989d
      - name: PBMC8_30min_patient3_BCR-XL.fcs
        url: https://raw.githubusercontent.com/ChristofSeiler/Ascona_Talk/0797742e2ff6939aad12ea2a9b91b2d5fd8a34f1/PBMC8_30min_patient3_BCR-XL.fcs
        sha256: f8a0e1e545ceeef9dff541d577eb7bc477a5072be32a8753b37fd1888425e86f
      - name: PBMC8_30min_patient3_Reference.fcs
        url: https://raw.githubusercontent.com/ChristofSeiler/Ascona_Talk/0797742e2ff6939aad12ea2a9b91b2d5fd8a34f1/PBMC8_30min_patient3_Reference.fcs
        sha256: 2d1d872286cb6ef0a569b2f2a1a8f09150d7e5489587d1f6571dce9b9cae8f36
      - name: PBMC8_30min_patient4_BCR-XL.fcs
        url: https://raw.githubusercontent.com/ChristofSeiler/Ascona_Talk/0797742e2ff6939aad12ea2a9b91b2d5fd8a34f1/PBMC8_30min_patient4_BCR-XL.fcs
        sha256: b3639a6e3af65ab4bf916e053dc28b26a7bc61a9dc640b4365e638a3cc7961fd
      - name: PBMC8_30min_patient4_Reference.fcs
        url: https://raw.githubusercontent.com/ChristofSeiler/Ascona_Talk/0797742e2ff6939aad12ea2a9b91b2d5fd8a34f1/PBMC8_30min_patient4_Reference.fcs
        sha256: fe779d8d6955efdddbe765fd8583ab1827060f27cd7bf998d4cea04187c178ca
      - name: PBMC8_30min_patient5_BCR-XL.fcs
        url: https://raw.githubusercontent.com/ChristofSeiler/Ascona_Talk/0797742e2ff6939aad12ea2a9b91b2d5fd8a34f1/PBMC8_30min_patient5_BCR-XL.fcs
        sha256: a5cf70f206d8d33e10b1acc177258a8cec70b5b891c6d777594a010e1d5f4018
      - name: PBMC8_30min_patient5_Reference.fcs
        url: https://raw.githubusercontent.com/ChristofSeiler/Ascona_Talk/0797742e2ff6939aad12ea2a9b91b2d5fd8a34f1/PBMC8_30min_patient5_Reference.fcs
        sha256: 2d192bce83b1bc81efce7555577cd6f9a4e511ab66fa15e4a33a7512aa6745a3
      - name: PBMC8_30min_patient6_BCR-XL.fcs
        url: https://raw.githubusercontent.com/ChristofSeiler/Ascona_Talk/0797742e2ff6939aad12ea2a9b91b2d5fd8a34f1/PBMC8_30min_patient6_BCR-XL.fcs
        sha256: 72ad9bca2985ea5582fd3759ec8a0db9b191f17264e5dd0979b040dfd74d2b42
      - name: PBMC8_30min_patient6_Reference.fcs
        url: https://raw.githubusercontent.com/ChristofSeiler/Ascona_Talk/0797742e2ff6939aad12ea2a9b91b2d5fd8a34f1/PBMC8_30min_patient6_Reference.fcs
        sha256: d067e6aab26de461aeb61d977882520cb885c70bf7afac5cc053b77f70bf0041
      - name: PBMC8_30min_patient7_BCR-XL.fcs
        url: https://raw.githubusercontent.com/ChristofSeiler/Ascona_Talk/0797742e2ff6939aad12ea2a9b91b2d5fd8a34f1/PBMC8_30min_patient7_BCR-XL.fcs
        sha256: 776f0a2da5b17223b7c9434c7c3251692908146cf3bc692ded63e53233459197
      - name: PBMC8_30min_patient7_Reference.fcs
        url: https://raw.githubusercontent.com/ChristofSeiler/Ascona_Talk/0797742e2ff6939aad12ea2a9b91b2d5fd8a34f1/PBMC8_30min_patient7_Reference.fcs
        sha256: 8205e04c859d9ef4275e6dbbec491604137ef974d3511be4be3d5e68fdd56747
      - name: PBMC8_30min_patient8_BCR-XL.fcs
        url: https://raw.githubusercontent.com/ChristofSeiler/Ascona_Talk/0797742e2ff6939aad12ea2a9b91b2d5fd8a34f1/PBMC8_30min_patient8_BCR-XL.fcs
        sha256: 84084143698dc6ba7bf412a854875740a4bfdb6744b36a8e5192de1ba1e40baa
      - name: PBMC8_30min_patient8_Reference.fcs
        url: https://raw.githubusercontent.com/ChristofSeiler/Ascona_Talk/0797742e2ff6939aad12ea2a9b91b2d5fd8a34f1/PBMC8_30min_patient8_Reference.fcs
        sha256: 9116552e3983495678b29d61e6e56e8d8b2a9c9b812e0a88448c5c02e9220d8d

  flowcap_aml20:
    type: fcs
    shape: [10000, 7]
    doc_header: Flow cytometry of 10 AML and 10 normal samples from FlowCAP-II, as subset by CytoDx.
    citation: Aghaeepour et al. 2013, doi:10.1038/nmeth.2365
    license: GPL-2.0
    size: 0.3 MB
    files:
      - name: fcs_info.csv
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/fcs_info.csv
        sha256: 72e8b3f2051b342d14974ca68b231df1cf0d5f8d635a14c7c25c6b113c6fbb49
      - name: sample1.fcs
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/sample1.fcs
        sha256: 8f098c1c979f41e5960ec512873ebfce48cf5c52156c4b2df75cadec4746aad0
      - name: sample2.fcs
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/sample2.fcs
        sha256: b12d29355f700af5d1957a563f8e6672c46a3e18f944b73f101c7874f2a4aac6
      - name: sample3.fcs
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/sample3.fcs
        sha256: fd9433f11840cde23337811241cfc7ee64844f09df69b1ae8716a7a950094420
      - name: sample4.fcs
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/sample4.fcs
        sha256: f875d8d15e8b2a5ff5cf82e29f33d3bbca268df538bdbd5ece16ad71f20c4fe1
      - name: sample5.fcs
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/sample5.fcs
        sha256: 5a98879658a984af3de54948e9cbd056fec9e4479b434ac66f21fff0f557dc46
      - name: sample6.fcs
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/sample6.fcs
        sha256: 582c3611bcd31d0a3841bad7af8d2d0d77cd4d8d3b85c1e577da694648bfd537
      - name: sample7.fcs
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/sample7.fcs
        sha256: 9e04fd20424c2111c70cda61a7860e892cdaa44d64b028d5167e5c21bc1cd752
      - name: sample8.fcs
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/sample8.fcs
        sha256: f826a6311a5bd9981888505ef326e4cc7ab47e90491dfc28bc1264c67c692d9e
      - name: sample9.fcs
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/sample9.fcs
        sha256: aef2056144f5e90a7f52466cb729e5fec49285309f7443f07117dd7d87082ce8
      - name: sample10.fcs
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/sample10.fcs
        sha256: ca6a236d41ab70bfab5ef0c0cb3ef71aee21130a936e2fcc945a637c183ecf54
      - name: sample11.fcs
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/sample11.fcs
        sha256: e9843d6e65f4fb0a18cdf1b5e2d70caad8ae834f1b0b366ef382e885320c41eb
      - name: sample12.fcs
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/sample12.fcs
        sha256: 3cb9fc23bda2e8ca68ce095c5640a273ee106e633628361207935f93d32a296b
      - name: sample13.fcs
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/sample13.fcs
        sha256: 181449a1e50fef6785c743cdb4f2ccb7707ca188575a12cdc3bf13e22182f070
      - name: sample14.fcs
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/sample14.fcs
        sha256: f9e098a2c353477f7a5aac9abba21861bbe5f2b05d2af8b07a39b4f6335af53e
      - name: sample15.fcs
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/sample15.fcs
        sha256: 293aa577af5013c9b0a78ba7a9643937e03e538d1b21e2f06b3fe5638a45389e
      - name: sample16.fcs
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/sample16.fcs
        sha256: d8f5d4fa6ffd1eab7d9d772d28c6d10c35b430d498219279f5981aeec7eaef0e
      - name: sample17.fcs
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/sample17.fcs
        sha256: 0ef52de2d6d74f095e913696b854c3062617a951b5ac975d797a55b2899b6617
      - name: sample18.fcs
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/sample18.fcs
        sha256: 44c82f1436cd8a9c6a98ab0a273eefeee683d69fde1f39a7f640dceeee64040c
      - name: sample19.fcs
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/sample19.fcs
        sha256: d3bea5bcd4accece561454e7daaf5662ff934cbef5520f2784c1c6f7bc439263
      - name: sample20.fcs
        url: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/sample20.fcs
        sha256: b6faf51ee322cc0fd76a04c4547ee2089c80c8816e0e15e1e001321c1a331da9

  kidney_igan:
    type: anndata
    shape: [24227, 14]
    doc_header: Shapes of the glomeruli in 634 kidney biopsies with IgA nephropathy, from PILOT.
    citation: Joodaki et al. 2024, Molecular Systems Biology 20:57
    license: MIT
    size: 3.0 MB
    files:
      - name: Kidney_IgAN_G.h5ad
        url: https://raw.githubusercontent.com/CostaLab/PILOT/4eb26b135a2948bbd97436e8057bf387e36ab3a6/Tutorial/Datasets/Kidney_IgAN_G.h5ad
        sha256: 1501dc1ba58f5e0e3cc3850004a378a7e1a1cae114190111b0eaaed14d4398ba

  eurosat_rgb:
    type: image
    doc_header: 27,000 satellite images of 64 x 64 pixels, in 10 classes of land cover.
    citation: Helber et al. 2019, arXiv:1709.00029
    license: MIT
    size: 95 MB
    files:
      - name: EuroSAT_RGB.zip
        url: https://zenodo.org/records/7711810/files/EuroSAT_RGB.zip
        md5: f46e308c4d50d4bf32fedad2d3d62f3b

  kang:
    type: anndata
    doc_header: Single-cell RNA-seq of blood cells, with and without stimulation.
    citation: Kang et al. 2018, doi:10.1038/nbt.4042
    license: Not known; see the article
    size: 38 MB
    files:
      - name: kang_2018.h5ad
        url: https://exampledata.scverse.org/pertpy/kang_2018.h5ad
        sha256: e6a5adac64dcdeb36eaba27db49b63e0c64bb0ed4a64c6705971506b41c39830

  thrun:
    type: manual
    doc_header: The paper's flow cytometry of blood, healthy marrow and leukemic marrow.
    citation: Thrun et al. 2022, doi:10.1016/j.dib.2022.108382
    license: CC-BY-4.0
    size: 1 GB
    url: https://data.mendeley.com/datasets/jk4dt6wprv/5
    instructions: Download and unpack the files, keep one table or FCS file per sample, and use io.read_samples.

  airbus:
    type: manual
    doc_header: The paper's satellite images, with and without wind turbines.
    citation: Airbus, Wind Turbines Patches, on Kaggle
    license: Not known; see the landing page
    size: Not known
    url: https://www.kaggle.com/datasets/airbusgeo/airbus-wind-turbines-patches
    instructions: Sign in to Kaggle, download and unpack the images, and use io.read_images.
