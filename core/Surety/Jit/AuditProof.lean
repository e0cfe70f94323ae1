module

public import Surety.Spec.InetDiag

/-! Audited INET_DIAG bytecode only ever goes to operations on its chain, or to its end. -/

@[expose] public section

namespace Surety.InetDiag

variable {order : ByteOrder} {bytes : ByteArray} {offset start : Nat} {netAdmin : Bool}

theorem decode_ok {operation} (decodes : decode order bytes offset = .ok operation) :
    4 ≤ operation.size ∧ operation.yes = (byteAt bytes (offset + 1)).toNat := by
  simp only [decode] at decodes
  repeat' split at decodes
  all_goals cases decodes <;> exact ⟨by simp, rfl⟩

theorem yesChain_start (inside : start < bytes.size) : start ∈ yesChain bytes start := by
  rw [yesChain, if_neg (by omega)]
  simp

theorem yesChain_mem (member : offset ∈ yesChain bytes start) :
    offset < bytes.size ∧ offset % 4 = start % 4 ∧
      ∀ yes, yes = (byteAt bytes (offset + 1)).toNat → 4 ≤ yes → yes % 4 = 0 →
        offset + yes < bytes.size → offset + yes ∈ yesChain bytes start := by
  fun_induction yesChain bytes start with
  | case1 => cases member
  | case2 start _ yes ih =>
    rcases List.mem_cons.mp member with rfl | member
    · refine ⟨by omega, rfl, fun _ eq _ _ inside => ?_⟩
      subst eq
      rw [dif_pos ⟨‹_›, ‹_›⟩]
      exact .tail _ (yesChain_start inside)
    · split at member
      next valid =>
        obtain ⟨inside, aligned, closed⟩ := ih valid member
        rw [dif_pos valid]
        exact ⟨inside, by omega, fun _ eq a b c => .tail _ (closed _ eq a b c)⟩
      next => cases member

theorem getElem?_onChain (inside : offset < bytes.size) :
    (onChain bytes)[offset]? = some (decide (offset ∈ yesChain bytes)) := by
  suffices ∀ (chain : List Nat) (marks : Array Bool) old, marks[offset]? = some old →
      (chain.foldl (·.setIfInBounds · true) marks)[offset]? = some (old || offset ∈ chain) by
    simpa [onChain] using
      this (yesChain bytes) (.replicate bytes.size false) false (by simp [inside])
  intro chain
  induction chain with
  | nil => simp
  | cons first rest ih =>
    intro marks old found
    rw [List.foldl_cons, ih _ (old || offset = first) (by grind)]
    simp [Bool.or_assoc]

/-- An offset that running can reach: an operation on the chain, the end, or just past it. -/
def Reachable (bytes : ByteArray) (offset : Nat) : Prop :=
  offset % 4 = 0 ∧ offset ≤ bytes.size + 4 ∧ (offset < bytes.size → offset ∈ yesChain bytes)

theorem audit_size (audited : audit order netAdmin bytes = .ok ()) :
    4 ≤ bytes.size ∧ bytes.size ≤ maxSize := by
  unfold audit at audited
  grind

/-- Each operation on the chain decodes, and leads to reachable offsets. -/
theorem audit_step (audited : audit order netAdmin bytes = .ok ())
    (member : offset ∈ yesChain bytes) :
    ∃ operation, decode order bytes offset = .ok operation ∧ offset + operation.yes ≤ bytes.size ∧
      (4 ≤ operation.yes ∧ Reachable bytes (offset + operation.yes)) ∧
      (operation.test.isNop = false → 4 ≤ operation.no ∧
        Reachable bytes (offset + operation.no)) := by
  have := audit_size audited
  have passes : violation? order netAdmin bytes (onChain bytes) offset = none := by
    rw [audit, if_neg (by omega), if_neg (by omega)] at audited
    simp only at audited
    split at audited
    · cases audited
    next none => simpa using List.findSome?_eq_none_iff.mp none offset member
  obtain ⟨_, _, closed⟩ := yesChain_mem member
  unfold violation? at passes
  split at passes
  · cases passes
  split at passes
  · cases passes
  next test size yes no decodes =>
    obtain ⟨_, eq⟩ := decode_ok decodes
    have := closed _ eq
    have := getElem?_onChain (bytes := bytes) (offset := offset + no)
    exact ⟨_, decodes, by grind [Reachable]⟩

/-- The chain ends exactly at the end, which is therefore aligned. -/
theorem audit_aligned (audited : audit order netAdmin bytes = .ok ()) : bytes.size % 4 = 0 := by
  suffices ∀ left offset, bytes.size - offset ≤ left → offset ∈ yesChain bytes →
    bytes.size % 4 = 0 from
    this _ 0 (Nat.le_refl _) (yesChain_start (by have := audit_size audited; omega))
  intro left
  induction left with
  | zero => intro offset _ member; have := (yesChain_mem member).1; omega
  | succ left ih =>
    intro offset _ member
    obtain ⟨operation, -, _, ⟨_, _, _, next⟩, -⟩ := audit_step audited member
    by_cases inside : offset + operation.yes < bytes.size
    · exact ih _ (by omega) (next inside)
    · omega

/-- Whatever passes the audit passes an administrator's. -/
theorem audit_netAdmin (audited : audit order netAdmin bytes = .ok ()) :
    audit order true bytes = .ok () := by
  have := audit_size audited
  rw [audit, if_neg (by omega), if_neg (by omega)] at audited ⊢
  simp only at audited ⊢
  split at audited
  · cases audited
  next none =>
    rw [List.findSome?_eq_none_iff.mpr fun offset member => ?_]
    have := List.findSome?_eq_none_iff.mp none offset member
    simp only [Option.map_eq_none_iff, violation?] at this ⊢
    split at this
    · cases this
    · simpa using this

end Surety.InetDiag
