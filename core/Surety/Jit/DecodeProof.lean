module

public import Surety.Jit.Decode

/-! The JIT reads a filter exactly as the specification does. -/

public section

namespace Surety.Jit

theorem decodeFrom_eq (bytes : ByteArray) (offset : Nat) (decoded) :
    decodeFrom bytes offset decoded =
      Bpf.decodeRecords decoded (bytes.data.toList.drop offset) := by
  rw [decodeFrom]
  split
  · iterate 8 rw [List.drop_eq_getElem_cons (by simp; omega)]
    rw [Bpf.decodeRecords]
    simp only [decodeFrom_eq bytes (offset + 8)]
    rfl
  split
  · rw [List.drop_of_length_le (by simpa), Bpf.decodeRecords]
  · have length : (bytes.data.toList.drop offset).length = bytes.size - offset := by simp
    unfold Bpf.decodeRecords
    split <;> first | rfl | (simp only [*, List.length] at length; omega)
termination_by bytes.size - offset

@[simp] theorem decode_eq (bytes : ByteArray) : decode bytes = Bpf.decode bytes := decodeFrom_eq ..

end Surety.Jit
