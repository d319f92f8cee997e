//! The models that annal is tested with, pinned to the byte.

pub(super) struct Known {
    /// Its name on the hub.
    pub name: &'static str,
    pub alias: &'static str,
    pub revision: &'static str,
    pub query_prefix: &'static str,
    pub text_prefix: &'static str,
    /// Each file's path, size and SHA-256.
    pub files: &'static [(&'static str, u64, &'static str)],
}

/// The first is the default.
pub(super) const KNOWN: [Known; 2] = [
    Known {
        name: "intfloat/e5-small-v2",
        alias: "english",
        revision: "ffb93f3bd4047442299a41ebb6fa998a38507c52",
        query_prefix: "query: ",
        text_prefix: "passage: ",
        files: &[
            (
                "config.json",
                615,
                "5dfb0363cd0243be179c03bcaafd1542d0fbb95e8cbcf575fff3e229342adc2f",
            ),
            (
                "tokenizer.json",
                711_396,
                "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
            ),
            (
                "model.safetensors",
                133_466_304,
                "45bfa60070649aae2244fbc9d508537779b93b6f353c17b0f95ceccb1c5116c1",
            ),
            (
                "modules.json",
                387,
                "c6e29747481e8b5dd2b58401966aeac910de39092f90cda9a704b1545f902b04",
            ),
            (
                "1_Pooling/config.json",
                200,
                "987f7a67a38fa564c849bb5d277c52ab9088a84368fc0be31a354125aebb12a0",
            ),
            (
                "sentence_bert_config.json",
                57,
                "948201d8329907aae938fa62f9ceeed53f5694dacc2b87b9f3b78b37ee986529",
            ),
        ],
    },
    Known {
        name: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        alias: "multilingual",
        revision: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        query_prefix: "",
        text_prefix: "",
        files: &[
            (
                "config.json",
                645,
                "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e",
            ),
            (
                "tokenizer.json",
                9_081_518,
                "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
            ),
            (
                "model.safetensors",
                470_641_600,
                "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
            ),
            (
                "modules.json",
                229,
                "8f4b264b80206c830bebbdcae377e137925650a433b689343a63bdc9b3145460",
            ),
            (
                "1_Pooling/config.json",
                190,
                "4be450dde3b0273bb9787637cfbd28fe04a7ba6ab9d36ac48e92b11e350ffc23",
            ),
            (
                "sentence_bert_config.json",
                53,
                "70f4448f31320443fe3557cacea5abf2dcc4915dda8c80646bec9f3bb0aa5a1f",
            ),
        ],
    },
];
