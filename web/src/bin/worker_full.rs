//! The worker with every stage and backend. The page loads it after the first mask.
//!
//! Only this file may name llguidance or Outlines: llguidance exports a C API, which stays in any binary that links it.

use maskscope_guidance::Llguidance;
use maskscope_outlines::WithOutlines;

fn main() {
    maskscope_web::worker::run_full(Box::leak(Box::<WithOutlines<Llguidance>>::default()));
}
