//! A model's weights.

use std::ops::{Index, IndexMut};
use std::sync::OnceLock;

use gistr_kernels::device::{Device, DeviceError};
use gistr_kernels::{DType, MatrixView, PackedMatrix};

use crate::UpdateRule;
#[cfg(feature = "device")]
use crate::device::{DeviceWeights, download};

/// A handle to one tensor of a [`Parameters`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter(pub(crate) usize);

/// A matrix of weights.
pub struct Tensor {
    /// The name under which it is stored.
    pub name: String,
    /// Its rows and columns.
    pub shape: [usize; 2],
    /// The learning rate is multiplied by this. At 0 the tensor is frozen and gets no gradient.
    pub lr_scale: f32,
    /// If set, the tensor is not trained by gradient descent. It is an exponential moving average, with this decay, of
    /// the values given to [`Tape::accumulate_ema`](crate::Tape::accumulate_ema).
    pub ema_decay: Option<f32>,
    /// How the optimizer updates it. Set this before creating the optimizer or a gradient.
    pub update_rule: UpdateRule,
    pub(crate) values: Vec<f32>,
    /// The tensor and its transpose, packed as the right-hand side of a matmul. Each is built on first use.
    packed_forms: [OnceLock<PackedMatrix>; 2],
    /// The copy on the model's device, which is made on first use.
    #[cfg(feature = "device")]
    pub(crate) device_copy: OnceLock<DeviceWeights>,
    /// Whether the optimizer has changed that copy since `values` was last brought up to date.
    pub(crate) is_stale: bool,
    pub(crate) dtype: DType,
}

impl Tensor {
    /// Returns the values in row-major order. After training on a device, [`Parameters::download`] must come first.
    pub fn values(&self) -> &[f32] {
        assert!(!self.is_stale, "{} has changed on the device", self.name);
        &self.values
    }

    /// Returns the values mutably, and discards their other copies.
    pub fn values_mut(&mut self) -> &mut [f32] {
        self.discard_copies();
        &mut self.values
    }

    fn discard_copies(&mut self) {
        assert!(!self.is_stale, "{} has changed on the device", self.name);
        self.packed_forms = Default::default();
        #[cfg(feature = "device")]
        self.device_copy.take();
    }

    #[inline(always)]
    pub(crate) fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.shape[1]..][..self.shape[1]]
    }

    pub(crate) fn packed(&self, is_transposed: bool) -> &PackedMatrix {
        self.packed_forms[usize::from(is_transposed)]
            .get_or_init(|| PackedMatrix::new(view(&self.values, self.shape, is_transposed), self.dtype))
    }

    /// Updates the packed copies that exist, after `values` has changed.
    pub(crate) fn repack(&mut self) {
        for (packed, is_transposed) in self.packed_forms.iter_mut().zip([false, true]) {
            if let Some(packed) = packed.get_mut() {
                packed.repack(view(&self.values, self.shape, is_transposed), self.dtype);
            }
        }
    }
}

fn view(values: &[f32], [rows, columns]: [usize; 2], is_transposed: bool) -> MatrixView<'_> {
    let view = MatrixView::new(values, rows, columns);
    if is_transposed { view.t() } else { view }
}

/// All the tensors of a model.
#[derive(Default)]
pub struct Parameters {
    /// The tensors, in the order in which they were added.
    pub tensors: Vec<Tensor>,
    pub(crate) dtype: DType,
    device: Option<Device>,
}

impl Parameters {
    /// Adds a trainable tensor and returns its handle.
    pub fn add(&mut self, name: &str, shape: [usize; 2], values: Vec<f32>) -> Parameter {
        assert_eq!(values.len(), shape[0] * shape[1], "{name}");
        self.tensors.push(Tensor {
            name: name.to_owned(),
            shape,
            lr_scale: 1.0,
            ema_decay: None,
            update_rule: UpdateRule::default(),
            values,
            packed_forms: Default::default(),
            #[cfg(feature = "device")]
            device_copy: OnceLock::new(),
            is_stale: false,
            dtype: self.dtype,
        });
        Parameter(self.tensors.len() - 1)
    }

    /// Sets the precision to which matmuls round their inputs. The weights themselves stay f32.
    pub fn set_matmul_dtype(&mut self, dtype: DType) {
        self.dtype = dtype;
        for tensor in &mut self.tensors {
            tensor.dtype = dtype;
            tensor.discard_copies();
        }
    }

    /// Makes the model run on `device`, or on the CPU if that is `None`. Do this before creating a gradient.
    pub fn set_device(&mut self, device: Option<Device>) {
        self.device = device;
        self.tensors.iter_mut().for_each(Tensor::discard_copies);
    }

    /// Returns the device that the model runs on, or `None` for the CPU.
    pub fn device(&self) -> Option<&Device> {
        self.device.as_ref()
    }

    /// Scales the size of a batch that suits a CPU core to one that keeps the model's device busy.
    pub fn scale_batch(&self, size: usize) -> usize {
        if self.device.is_some() { size.saturating_mul(16) } else { size }
    }

    /// Copies the weights that training has changed on the device back to the host. Fails if the device has failed.
    pub fn download(&mut self) -> Result<(), DeviceError> {
        let Some(device) = &self.device else { return Ok(()) };
        #[cfg(feature = "device")]
        device.run(|kernels| {
            self.tensors.iter_mut().filter(|tensor| tensor.is_stale).try_for_each(|tensor| {
                (tensor.values, tensor.is_stale) = (download(&tensor.on_device(kernels)?.values)?, false);
                Ok(())
            })
        });
        device.take_error()
    }

    /// Returns the total number of weights.
    pub fn count(&self) -> usize {
        self.tensors.iter().map(|tensor| tensor.values.len()).sum()
    }
}

impl Index<Parameter> for Parameters {
    type Output = Tensor;

    fn index(&self, parameter: Parameter) -> &Tensor {
        &self.tensors[parameter.0]
    }
}

impl IndexMut<Parameter> for Parameters {
    fn index_mut(&mut self, parameter: Parameter) -> &mut Tensor {
        &mut self.tensors[parameter.0]
    }
}
