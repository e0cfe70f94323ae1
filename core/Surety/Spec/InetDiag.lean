module

public import Surety.Spec.Word

/-!
The bytecode with which `ss` selects sockets, after `inet_diag_bc_run` and `inet_diag_bc_audit` in
Linux's `net/ipv4/inet_diag.c`, built with `CONFIG_SOCK_CGROUP_DATA`. Addresses are in network
order, and all other numbers in the kernel's own, which is `order`.
-/

@[expose] public section

namespace Surety.InetDiag

variable (order : ByteOrder)

/-- An end of a connection. -/
inductive Side
  /-- The local one. -/ | source
  /-- The remote one. -/ | destination

/-- What the bytecode sees of a socket. -/
structure Socket where
  /-- Four `__be32` words, as the processor loads them. IPv4 uses the first. -/
  address : Side → Fin 4 → UInt32
  /-- In host order. -/
  port : Side → UInt16
  /-- `AF_INET` is 2, and `AF_INET6` is 10. -/
  family : UInt16
  /-- `sk_userlocks` -/
  userLocks : UInt16
  /-- The interface that it is bound to. -/
  ifindex : UInt32
  /-- `sk_mark` -/
  mark : UInt32
  /-- The ID of its cgroup. -/
  cgroup : UInt64

/-- The sixteen words of the context that compiled code is given:

```c
struct diag_context {
  __be32 saddr[4], daddr[4];
  uint32_t sport, dport, family, userlocks, ifindex, mark;
  uint64_t cgroup_id;
};
```
-/
def Socket.words (socket : Socket) : List UInt32 :=
  let (source, destination) := (socket.address .source, socket.address .destination)
  [source 0, source 1, source 2, source 3, destination 0, destination 1, destination 2,
    destination 3, (socket.port .source).toUInt32, (socket.port .destination).toUInt32,
    socket.family.toUInt32, socket.userLocks.toUInt32, socket.ifindex, socket.mark] ++
    order.arrange [socket.cgroup.toUInt32, (socket.cgroup >>> 32).toUInt32]

/-- How a socket's port must compare with a constant. -/
inductive Relation
  /-- `≥` -/ | ge
  /-- `≤` -/ | le
  /-- `=` -/ | eq

/-- A set of addresses: those that share the first `bits` bits with `address`. -/
inductive Network
  /-- `AF_UNSPEC`: every address. -/ | any
  /-- `AF_INET`, which includes IPv4-mapped IPv6. -/ | inet (address : UInt32) (bits : Nat)
  /-- `AF_INET6` -/ | inet6 (address : Fin 4 → UInt32) (bits : Nat)

/-- What an operation asks. -/
inductive Test
  /-- `NOP`, which always holds. -/ | nop
  /-- `JMP`, which never does. -/ | jump
  /-- `S_GE` to `D_LE`, `S_EQ`, `D_EQ` -/ | port (side : Side) (relation : Relation) (port : UInt16)
  /-- `AUTO` -/ | auto
  /-- `S_COND`, `D_COND`. Port −1 is any. -/
  | host (side : Side) (port : UInt32) (network : Network)
  /-- `DEV_COND` -/ | device (ifindex : UInt32)
  /-- `MARK_COND` -/ | mark (mark mask : UInt32)
  /-- `CGROUP_COND`, by the halves of the ID. -/ | cgroup (low high : UInt32)

/-- A number as a `__be32`. -/
def htonl (value : UInt32) : UInt32 :=
  order.word (value >>> 24).toUInt8 (value >>> 16).toUInt8 (value >>> 8).toUInt8 value.toUInt8

/-- The first `bits` bits of a `__be32`. -/
def prefixMask (bits : Nat) : UInt32 :=
  htonl order (if bits ≥ 32 then 0xffffffff else ~~~(0xffffffff >>> UInt32.ofNat bits))

/-- Whether two `__be32` words share their first `bits` bits. -/
def sharePrefix (a b : UInt32) (bits : Nat) : Bool :=
  (a ^^^ b) &&& prefixMask order bits == 0

/-- Whether an address of this family is in the network. -/
def Network.contains (family : UInt16) (words : Fin 4 → UInt32) : Network → Bool
  | .any => true
  | .inet address bits =>
    family == 2 && sharePrefix order (words 0) address bits ||
      family == 10 && words 0 == 0 && words 1 == 0 && words 2 == htonl order 0xffff &&
        sharePrefix order (words 3) address bits
  | .inet6 address bits =>
    family == 10 &&
      [0, 1, 2, 3].all fun n => sharePrefix order (words n) (address n) (bits - 32 * n.val)

/-- Whether the socket passes the test. -/
def Test.holds (socket : Socket) : Test → Bool
  | .nop => true
  | .jump => false
  | .port side .ge bound => socket.port side ≥ bound
  | .port side .le bound => socket.port side ≤ bound
  | .port side .eq bound => socket.port side == bound
  | .auto => socket.userLocks &&& 8 == 0 -- SOCK_BINDPORT_LOCK
  | .host side number network =>
    (number == 0xffffffff || (socket.port side).toUInt32 == number) &&
      network.contains order socket.family (socket.address side)
  | .device ifindex => socket.ifindex == ifindex
  | .mark value mask => socket.mark &&& mask == value
  | .cgroup low high => socket.cgroup.toUInt32 == low && (socket.cgroup >>> 32).toUInt32 == high

/-- An operation. Its offsets are in bytes from its own start. -/
structure Operation where
  /-- What it asks. -/
  test : Test
  /-- Its length, with its arguments. -/
  size : Nat
  /-- Where to go if the test holds. -/
  yes : Nat
  /-- Where to go if not. -/
  no : Nat

/-- The rules that bytecode can break. `needsNetAdmin` is `EPERM`, and the rest are `EINVAL`. -/
inductive Violation
  /-- It has under four bytes. -/ | empty
  /-- It does not fit in a netlink attribute. -/ | tooLong
  /-- An operation is unknown. -/ | unknownOperation
  /-- An operation runs past the end. -/ | truncated
  /-- An address family is unknown. -/ | unknownFamily
  /-- A prefix is longer than its address. -/ | prefixTooLong
  /-- A mark is tested without `CAP_NET_ADMIN`. -/ | needsNetAdmin
  /-- An offset is unaligned, within its own operation, or too far past the end. -/ | invalidOffset
  /-- A `no` offset leads to no operation on the chain of `yes` offsets. -/ | offChain
  deriving DecidableEq

/-- The byte at an offset, or 0 past the end. -/
def byteAt (bytes : ByteArray) (offset : Nat) : UInt8 := bytes[offset]?.getD 0

/-- The operation at an offset. -/
def decode (bytes : ByteArray) (offset : Nat) : Except Violation Operation :=
  let byte (n : Nat) := byteAt bytes (offset + n)
  let half (n : Nat) : UInt16 := order.half (byte n) (byte (n + 1))
  let word (n : Nat) := order.word (byte n) (byte (n + 1)) (byte (n + 2)) (byte (n + 3))
  let sized (size : Nat) (test : Test) : Except Violation Operation :=
    if offset + size ≤ bytes.size then .ok ⟨test, size, (byte 1).toNat, (half 2).toNat⟩
    else .error .truncated
  let host (side : Side) : Except Violation Operation :=
    let bits := (byte 5).toNat
    let within (length : Nat) (network : Network) :=
      if bits ≤ 8 * length then sized (12 + length) (.host side (word 8) network)
      else .error .prefixTooLong
    match (byte 4).toNat with
    | 0 => within 0 .any
    | 2 => within 4 (.inet (word 12) bits)
    | 10 => within 16 (.inet6 (fun n => word (12 + 4 * n.val)) bits)
    | _ => .error .unknownFamily
  match (byte 0).toNat with
  | 0 => sized 4 .nop
  | 1 => sized 4 .jump
  | 2 => sized 8 (.port .source .ge (half 6))
  | 3 => sized 8 (.port .source .le (half 6))
  | 4 => sized 8 (.port .destination .ge (half 6))
  | 5 => sized 8 (.port .destination .le (half 6))
  | 6 => sized 4 .auto
  | 7 => host .source
  | 8 => host .destination
  | 9 => sized 8 (.device (word 4))
  | 10 => sized 12 (.mark (word 4) (word 8))
  | 11 => sized 8 (.port .source .eq (half 6))
  | 12 => sized 8 (.port .destination .eq (half 6))
  | 13 => sized 12 (if order = .big then .cgroup (word 8) (word 4) else .cgroup (word 4) (word 8))
  | _ => .error .unknownOperation

/-- Whether the bytecode selects the socket: whether it lands exactly on its end. `none` is a fault,
which the audit rules out. -/
def run (bytes : ByteArray) (socket : Socket) (offset : Nat := 0) : Option Bool :=
  if offset ≥ bytes.size then some (offset == bytes.size)
  else
    match decode order bytes offset with
    | .error _ => none
    | .ok operation =>
      let skip := if operation.test.holds order socket then operation.yes else operation.no
      if _ : skip = 0 then none else run bytes socket (offset + skip)
termination_by bytes.size - offset
decreasing_by show _ - (_ + skip) < _; omega

/-- The offsets that `yes` offsets lead through, as far as they are positive multiples of four. -/
def yesChain (bytes : ByteArray) (offset : Nat := 0) : List Nat :=
  if offset ≥ bytes.size then []
  else
    let yes := (byteAt bytes (offset + 1)).toNat
    offset :: if _ : yes ≥ 4 ∧ yes % 4 = 0 then yesChain bytes (offset + yes) else []
termination_by bytes.size - offset

/-- For each offset, whether it is on that chain. -/
def onChain (bytes : ByteArray) : Array Bool :=
  (yesChain bytes).foldl (·.setIfInBounds · true) (.replicate bytes.size false)

/-- Whether the operation is `NOP`, whose `no` offset is not checked. -/
def Test.isNop : Test → Bool
  | .nop => true
  | _ => false

/-- The rule that the operation at `offset` breaks. -/
def violation? (netAdmin : Bool) (bytes : ByteArray) (onChain : Array Bool) (offset : Nat) :
    Option Violation :=
  if byteAt bytes offset = 10 ∧ !netAdmin then some .needsNetAdmin
  else
    match decode order bytes offset with
    | .error violation => some violation
    | .ok { test, size, yes, no } =>
      if !test.isNop ∧ (no < size ∨ offset + no > bytes.size + 4 ∨ no % 4 ≠ 0) then
        some .invalidOffset
      else if !test.isNop ∧ onChain[offset + no]? = some false then some .offChain
      else if yes < size ∨ offset + yes > bytes.size ∨ yes % 4 ≠ 0 then some .invalidOffset
      else none

/-- A broken rule, and the operation that breaks it. -/
structure Rejection where
  /-- The operation's offset in bytes. -/
  offset : Nat
  /-- The rule. -/
  violation : Violation

/-- The most that a netlink attribute holds. -/
def maxSize : Nat := 0xffff - 4

/-- Accepts the bytecode that Linux accepts from a sender with or without `CAP_NET_ADMIN`. Bytes
that the chain skips are not checked. -/
def audit (netAdmin : Bool) (bytes : ByteArray) : Except Rejection Unit :=
  if bytes.size < 4 then .error ⟨0, .empty⟩
  else if bytes.size > maxSize then .error ⟨maxSize, .tooLong⟩
  else
    let onChain := onChain bytes
    match (yesChain bytes).findSome? fun offset =>
      (violation? order netAdmin bytes onChain offset).map (Rejection.mk offset) with
    | some rejection => .error rejection
    | none => .ok ()

end Surety.InetDiag
