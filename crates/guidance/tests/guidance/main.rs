mod opinion;
mod recorded;

use std::path::Path;

use maskscope_analysis::{Session, Tokenizer};
use maskscope_guidance::Llguidance;
use maskscope_vocab::Vocabulary;
use serde_json::Value;

fn tokenizer_in(folder: &Path) -> Tokenizer {
    let entries = std::fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let paths = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    let named = |path: std::path::PathBuf| {
        (path.file_name().unwrap().to_str().unwrap().to_owned(), std::fs::read(path).unwrap())
    };
    Tokenizer::new(Vocabulary::from_files(&paths.map(named).collect::<Vec<_>>()).unwrap())
}

fn session(request: &Value, server: &Value, tokenizer: &Tokenizer, engine: &Llguidance) -> Session {
    Session::with_guidance(request, server, tokenizer, Some(engine)).unwrap()
}
