module

public import Surety.Jit.Buffer

/-! What the buffers hold. -/

public section

namespace Surety.Jit

@[simp] theorem toList_pushAll (buffer : ByteArray) (bytes : List UInt8) :
    (pushAll buffer bytes).data.toList = buffer.data.toList ++ bytes := by
  induction bytes generalizing buffer <;> simp [pushAll, *]

@[simp] theorem toList_pushReversed (buffer : ByteArray) (bytes : List UInt8) :
    (pushReversed buffer bytes).data.toList = buffer.data.toList ++ bytes.reverse := by
  fun_induction pushReversed <;> simp [*]

@[simp] theorem toList_appendReversed (buffer source : ByteArray) :
    (appendReversed buffer source source.size).data.toList =
      buffer.data.toList ++ source.data.toList.reverse := by
  suffices ∀ count ≤ source.size, (appendReversed buffer source count).data.toList =
      buffer.data.toList ++ (source.data.toList.take count).reverse by
    rw [this _ (Nat.le_refl _), List.take_of_length_le (by simp)]
  intro count inside
  induction count generalizing buffer with
  | zero => simp [appendReversed]
  | succ count ih =>
    rw [appendReversed, ih _ (by omega), List.take_succ_eq_append_getElem (by simpa),
      List.reverse_append]
    simp [show count < source.size from inside, ByteArray.getElem_eq_getElem_data]

end Surety.Jit
