//! Usage: ORT_DYLIB_PATH=LIBRARY client MODEL SHAPE INPUT OUTPUT

use std::{env, error::Error, fs};

use ort::{session::Session, value::Tensor};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [model, shape, input_file, output_file] = &arguments[..] else {
        return Err("expected four arguments".into());
    };

    let shape: Vec<i64> = shape.split(',').map(str::parse).collect::<Result<_, _>>()?;
    let numbers: Vec<f32> = fs::read(input_file)?
        .chunks_exact(4)
        .map(|bytes| f32::from_le_bytes(bytes.try_into().unwrap()))
        .collect();

    let environment = ort::init().build()?;
    let mut session = Session::builder(&environment)?.commit_from_file(model)?;
    let outputs = session.run(ort::inputs![Tensor::from_array((shape, numbers))?])?;

    let (_, result) = outputs[0].try_extract_tensor::<f32>()?;
    let bytes: Vec<u8> = result.iter().flat_map(|x| x.to_le_bytes()).collect();
    fs::write(output_file, bytes)?;
    print!("{}", fs::read_to_string("/proc/self/maps")?);
    Ok(())
}
