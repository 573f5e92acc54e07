//! Real programs. Cargo fetches their sources, as the crates that bundle them.

use std::fs;
use std::path::{Path, PathBuf};

use super::{command, run};

const MANIFEST: &str = r#"
[package]
name = "programs"
edition = "2021"
[lib]
path = "empty.rs"
[workspace]
[dependencies]
bzip2-sys = "=0.1.13"
libsqlite3-sys = "=0.41.0"
libz-sys = "=1.1.33"
lua-src = "=551.1.1"
regex-syntax = "=0.8.12"
zstd-sys = { version = "=2.2.1", default-features = false }
"#;

/// The folder of programs that use the libraries, and check their own results.
pub const MAINS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/support/mains");
/// The flags that make clang and rustc write IR as their optimizers get it at `-O2`.
pub const FRONT_END: &str = "-O2 -w -Xclang -disable-llvm-passes -emit-llvm";
pub const RUST_FRONT_END: &str =
    "--edition=2021 -Copt-level=2 -Cno-prepopulate-passes -Ccodegen-units=1 --emit=llvm-ir --cap-lints=allow";

/// A library in C.
pub struct Program {
    pub name: &'static str,
    folders: &'static [&'static str],
    /// The starts of the names of files that are not part of it.
    left_out: &'static [&'static str],
}

pub const BZIP2: Program = Program {
    name: "bzip2",
    folders: &["bzip2-sys/bzip2-1.0.8"],
    left_out: &["bzip2", "dlltest", "mk251", "spewG", "unzcrash"],
};
pub const LUA: Program = Program { name: "lua", folders: &["lua-src/lua-5.4.9"], left_out: &[] };
pub const SQLITE: Program = Program { name: "sqlite", folders: &["libsqlite3-sys/sqlite3"], left_out: &["wasm"] };
pub const ZLIB: Program = Program { name: "zlib", folders: &["libz-sys/src/zlib"], left_out: &["gz"] };
pub const ZSTD: Program = Program {
    name: "zstd",
    folders: &["zstd-sys/zstd/lib/common", "zstd-sys/zstd/lib/compress", "zstd-sys/zstd/lib/decompress"],
    left_out: &[],
};

impl Program {
    /// Writes all its IR, with that of `main`, to `NAME.ll`, and returns the name.
    pub fn link(&self, name: &str, flags: &str, main: Option<PathBuf>) -> String {
        let mut linker = command(&format!("llvm-link-22 -S -o {name}.ll"));
        for (number, file) in self.files().iter().chain(&main).enumerate() {
            run(command(&format!("clang-22 {FRONT_END} {flags} -c -o {number}.bc")).arg(file));
            linker.arg(format!("{number}.bc"));
        }
        run(&mut linker);
        name.into()
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let is_part = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.ends_with(".c") && !self.left_out.iter().any(|start| name.starts_with(start))
        };
        let list = |folder| fs::read_dir(Path::new("vendor").join(folder)).expect("the crate has this folder");
        let mut files: Vec<PathBuf> =
            self.folders.iter().flat_map(list).flatten().map(|it| it.path()).filter(is_part).collect();
        files.sort();
        files
    }
}

/// Goes to a folder under `target` that has the sources in `vendor`.
pub fn enter_workshop() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("programs");
    fs::create_dir_all(&folder).and_then(|()| std::env::set_current_dir(&folder)).expect("the folder can be made");
    let files = [("Cargo.toml", MANIFEST), ("empty.rs", ""), ("containers.cpp", include_str!("containers.cpp"))];
    files.iter().try_for_each(|(name, text)| fs::write(name, text)).expect("the files can be written");
    run(&mut command("cargo vendor --quiet"));
}
