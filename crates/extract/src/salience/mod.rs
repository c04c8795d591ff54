//! x
/// x
pub struct Model;
impl Model { /// x
pub fn load(_:&std::path::Path)->Result<Self,String>{Ok(Self)} /// x
pub fn built_in()->&'static Self{&Model} }
/// x
pub fn keywords(_:&crate::Input<'_>,_:&Model,_:usize)->Vec<(String,f32)>{vec![]}
