//! The same worker with llguidance. The page moves to it when a request or a view needs the second engine.

fn main() {
    maskscope_web::worker::run(Some(Box::leak(Box::<maskscope_guidance::Llguidance>::default())));
}
