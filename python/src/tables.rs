//! Hands tables over through Arrow's C stream interface, without copying their values.

use crate::errors::failure;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, LargeStringArray, RecordBatch,
    RecordBatchIterator,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use paceline::output::{Column, DataTable, Values};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use std::sync::Arc;

fn array(column: Column) -> (String, ArrayRef, bool) {
    let nulls = Some(NullBuffer::from(column.is_present));
    let array: ArrayRef = match column.values {
        Values::Counts(counts) => Arc::new(Int64Array::new(counts.into(), nulls)),
        Values::Numbers(numbers) => Arc::new(Float64Array::new(numbers.into(), nulls)),
        Values::Flags(flags) => Arc::new(BooleanArray::new(flags.into(), nulls)),
        Values::Texts { joined, offsets } => Arc::new(LargeStringArray::new(
            OffsetBuffer::new(offsets.into()),
            joined.into_bytes().into(),
            nulls,
        )),
    };
    (column.name, array, true)
}

/// A table that pyarrow, pandas and polars can take.
#[pyclass(frozen, module = "paceline._native")]
pub struct Table(RecordBatch);

impl Table {
    pub fn new(table: DataTable) -> PyResult<Self> {
        let columns = table.columns.into_iter().map(array);
        let batch = RecordBatch::try_from_iter_with_nullable(columns);
        batch.map(Self).map_err(failure)
    }
}

#[pymethods]
impl Table {
    // The interface lets a producer keep to its own schema.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        #[expect(unused_variables)] requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let batches = RecordBatchIterator::new([Ok(self.0.clone())], self.0.schema());
        let stream = FFI_ArrowArrayStream::new(Box::new(batches));
        PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
    }
}
