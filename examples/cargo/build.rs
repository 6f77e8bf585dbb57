use std::{env, fs, path::Path};

/// The number that follows `marker` in the header.
fn number(header: &str, marker: &str) -> usize {
    let (_, rest) = header.split_once(marker).expect(marker);
    rest.split(|c: char| !c.is_ascii_digit()).next().unwrap().parse().expect(marker)
}

fn main() {
    println!("cargo:rerun-if-changed=field");
    cc::Build::new().file("field/fe.S").compile("fe");

    // The sizes depend on the prime and the schedule, so they come from the header.
    let header = fs::read_to_string("field/fe.h").unwrap();
    let sizes = [("LANES", "#define FE_LANES "), ("BYTES", "#define FE_BYTES "), ("WORDS", "uint64_t v[")]
        .map(|(name, marker)| format!("const {name}: usize = {};\n", number(&header, marker)));
    fs::write(Path::new(&env::var("OUT_DIR").unwrap()).join("sizes.rs"), sizes.concat()).unwrap();
}
