//! The clock, input and output: the standard library's, or in wasm those of `scripts/bench/wasm.mjs`.

pub(crate) use platform::{input, microseconds, print};

#[cfg(not(target_arch = "wasm32"))]
mod platform {
    use std::sync::LazyLock;
    use std::time::Instant;

    pub(crate) fn microseconds() -> f64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed().as_secs_f64() * 1e6
    }

    pub(crate) fn input() -> std::io::Result<String> {
        std::io::read_to_string(std::io::stdin())
    }

    pub(crate) fn print(line: &str) {
        println!("{line}");
    }
}

#[cfg(target_arch = "wasm32")]
mod platform {
    use wasm_bindgen::prelude::wasm_bindgen;

    #[wasm_bindgen]
    extern "C" {
        #[wasm_bindgen(js_namespace = performance)]
        fn now() -> f64;
        #[wasm_bindgen(js_name = readWorkload)]
        fn read_workload() -> String;
        #[wasm_bindgen(js_namespace = console, js_name = log)]
        pub(crate) fn print(line: &str);
    }

    pub(crate) fn microseconds() -> f64 {
        now() * 1e3
    }

    pub(crate) fn input() -> std::io::Result<String> {
        Ok(read_workload())
    }
}
