; Division by the RP2040's divider, which takes 8 cycles. The Pico SDK saves its state before an
; interrupt uses it, and reading the quotient tells the SDK that it is free again.

define internal i32 @divide(i32 %a, i32 %b) alwaysinline #0 {
  store volatile i32 %a, ptr inttoptr (i32 u0xD0000068 to ptr)  ; DIV_SDIVIDEND
  store volatile i32 %b, ptr inttoptr (i32 u0xD000006C to ptr)  ; DIV_SDIVISOR
  call void @await_divider()
  %quotient = load volatile i32, ptr inttoptr (i32 u0xD0000070 to ptr)  ; DIV_QUOTIENT
  ret i32 %quotient
}

; LLVM may turn a loop that subtracts into an unsigned division, and then calls one of these.
; The quotient is the low word, and the remainder the high one.
define i64 @__aeabi_uidivmod(i32 %a, i32 %b) #0 {
  store volatile i32 %a, ptr inttoptr (i32 u0xD0000060 to ptr)  ; DIV_UDIVIDEND
  store volatile i32 %b, ptr inttoptr (i32 u0xD0000064 to ptr)  ; DIV_UDIVISOR
  call void @await_divider()
  %remainder = load volatile i32, ptr inttoptr (i32 u0xD0000074 to ptr)  ; DIV_REMAINDER
  %quotient = load volatile i32, ptr inttoptr (i32 u0xD0000070 to ptr)
  %low = insertelement <2 x i32> poison, i32 %quotient, i32 0
  %both = insertelement <2 x i32> %low, i32 %remainder, i32 1
  %result = bitcast <2 x i32> %both to i64
  ret i64 %result
}

@__aeabi_uidiv = alias i64 (i32, i32), ptr @__aeabi_uidivmod

define internal void @await_divider() alwaysinline #0 {
  br label %wait
wait:
  %status = load volatile i32, ptr inttoptr (i32 u0xD0000078 to ptr)  ; DIV_CSR
  %is_ready = trunc i32 %status to i1
  br i1 %is_ready, label %ready, label %wait
ready:
  ret void
}

; The tick's interrupt may come in the middle of a division. `saved` has room for five words.
define internal void @save_divider(ptr %saved) alwaysinline #0 {
  %status = load volatile i32, ptr inttoptr (i32 u0xD0000078 to ptr)
  %dirty = and i32 %status, 2  ; A result has yet to be read.
  store i32 %dirty, ptr %saved
  %is_dirty = icmp ne i32 %dirty, 0
  br i1 %is_dirty, label %save, label %done
save:
  call void @await_divider()
  call void @copy_divider(ptr %saved, i1 true)
  br label %done
done:
  ret void
}

; Writing the results also ends the division that the operands have just started.
define internal void @restore_divider(ptr %saved) alwaysinline #0 {
  %dirty = load i32, ptr %saved
  %is_dirty = icmp ne i32 %dirty, 0
  br i1 %is_dirty, label %restore, label %done
restore:
  call void @copy_divider(ptr %saved, i1 false)
  br label %done
done:
  ret void
}

; Both operands, the remainder and the quotient, in that order.
define internal void @copy_divider(ptr %saved, i1 %is_saving) alwaysinline #0 {
  call void @copy_register(i32 u0xD0000060, ptr %saved, i32 1, i1 %is_saving)
  call void @copy_register(i32 u0xD0000064, ptr %saved, i32 2, i1 %is_saving)
  call void @copy_register(i32 u0xD0000074, ptr %saved, i32 3, i1 %is_saving)
  call void @copy_register(i32 u0xD0000070, ptr %saved, i32 4, i1 %is_saving)
  ret void
}

define internal void @copy_register(i32 %address, ptr %saved, i32 %index, i1 %is_saving) alwaysinline #0 {
  %register = inttoptr i32 %address to ptr
  %place = getelementptr i32, ptr %saved, i32 %index
  %from = select i1 %is_saving, ptr %register, ptr %place
  %to = select i1 %is_saving, ptr %place, ptr %register
  %word = load volatile i32, ptr %from
  store volatile i32 %word, ptr %to
  ret void
}
