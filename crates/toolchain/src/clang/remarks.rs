//! The remarks that LLVM records in YAML.

use backedge_ir::SourceLocation;
use yaml_rust2::{ScanError, Yaml, YamlLoader};

pub struct Remark {
    /// Empty for a reason why a request was not met.
    pub pass: String,
    pub name: String,
    pub function: String,
    pub location: Option<SourceLocation>,
    /// The parts of the message, each with its key.
    parts: Vec<(String, String)>,
}

impl Remark {
    pub fn read_all(yaml: &[u8]) -> Result<Vec<Self>, ScanError> {
        Ok(YamlLoader::load_from_str(&String::from_utf8_lossy(yaml))?.iter().map(Self::read).collect())
    }

    fn read(remark: &Yaml) -> Self {
        let text = |value: &Yaml| value.as_str().unwrap_or_default().to_owned();
        let (place, number) = (&remark["DebugLoc"], |value: &Yaml| u64::try_from(value.as_i64()?).ok());
        let location = number(&place["Line"]).zip(number(&place["Column"]));
        let parts = remark["Args"].as_vec().into_iter().flatten().filter_map(|part| part.as_hash()?.front());
        Self {
            pass: text(&remark["Pass"]),
            name: text(&remark["Name"]),
            function: text(&remark["Function"]),
            location: location.map(|(line, column)| SourceLocation { file: text(&place["File"]), line, column }),
            parts: parts.map(|(key, value)| (text(key), text(value))).collect(),
        }
    }

    pub fn part(&self, key: &str) -> Option<&str> {
        self.parts.iter().find(|part| part.0 == key).map(|part| part.1.as_str())
    }

    pub fn message(&self) -> String {
        self.parts.iter().map(|part| part.1.as_str()).collect()
    }
}
