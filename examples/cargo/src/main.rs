//! Prints 1/2 mod p.

include!(concat!(env!("OUT_DIR"), "/sizes.rs"));

#[repr(C)]
struct Fe([u64; WORDS]);

extern "C" {
    fn fe_set_small(r: *mut Fe, k: u32);
    fn fe_inv(r: *mut Fe, a: *const Fe);
    fn fe_to_bytes(out: *mut u8, a: *const Fe);
}

fn main() {
    assert!(is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2"));
    let (mut two, mut half, mut bytes) = (Fe([0; WORDS]), Fe([0; WORDS]), [0u8; LANES * BYTES]);
    // SAFETY: the CPU has what the field needs, and each buffer has the size that fe.h states.
    unsafe {
        fe_set_small(&mut two, 2);
        fe_inv(&mut half, &two);
        fe_to_bytes(bytes.as_mut_ptr(), &half);
    }
    println!("{}", bytes[..BYTES].iter().rev().map(|byte| format!("{byte:02x}")).collect::<String>());
}
