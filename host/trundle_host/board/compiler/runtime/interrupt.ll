; The tick's interrupt on a board, and the functions of trundle/hardware/processor.py.
;
; The interrupt may have come in the middle of a garbage collection. So a check that fails there
; only notes its failure and unwinds. The background raises the exception later.

@timed_root = internal global ptr null  ; its address, as a small int
@unwinder = internal global ptr null  ; an exception that was made beforehand
@in_interrupt = internal global i32 0
@failure = internal global i32 -1

@timer_handler_object = internal global {ptr, i32, ptr} {ptr null, i32 u0x40004, ptr @timer_handler}
@raise_failure_object = internal global {ptr, i32, ptr} {ptr null, i32 0, ptr @raise_failure}
@on_timer_object = internal global {ptr, i32, ptr} {ptr null, i32 u0x20002, ptr @on_timer}

; Given the root's address and an exception, it returns the callback for `machine.Timer`.
define internal ptr @timer_handler(i32 %count, ptr %arguments) #0 {
  %root = load ptr, ptr %arguments
  %exception_at = getelementptr ptr, ptr %arguments, i32 1
  %exception = load ptr, ptr %exception_at
  store ptr %root, ptr @timed_root
  store ptr %exception, ptr @unwinder
  store i32 -1, ptr @failure
  %type = call ptr @entry(i32 81)  ; type_fun_builtin_var
  store ptr %type, ptr @on_timer_object
  ret ptr @on_timer_object
}

; The root's first three methods, which follow its constructor, are `interrupt`, `halt` and `wake`.
define internal ptr @on_timer() #0 {
  %divider = alloca [5 x i32]
  call void @save_divider(ptr %divider)
  store volatile i32 1, ptr @in_interrupt
  %has_ticked = call i1 @attempt(i32 4)
  br i1 %has_ticked, label %wake, label %halt
halt:
  call i1 @attempt(i32 5)
  br label %wake
wake:
  call i1 @attempt(i32 6)
  store volatile i32 0, ptr @in_interrupt
  call void @restore_divider(ptr %divider)
  %none = call ptr @entry(i32 0)
  ret ptr %none
}

; Call a method of the root, and return whether it ended without an exception.
define internal i1 @attempt(i32 %method) noinline #0 {
  %nlr_buf = alloca [24 x i32]  ; It has 12 words, or 18 on a chip with an FPU.
  %nlr_push = call ptr @entry(i32 32)
  %has_unwound = call i32 %nlr_push(ptr %nlr_buf) returns_twice
  %is_first = icmp eq i32 %has_unwound, 0
  br i1 %is_first, label %call, label %caught
call:
  call ptr @dispatch(i32 %method, ptr @timed_root) noinline
  %nlr_pop = call ptr @entry(i32 33)
  call void %nlr_pop()
  ret i1 true
caught:
  ret i1 false
}

define internal void @leave_interrupt(i32 %new) #0 {
  %flag = load volatile i32, ptr @in_interrupt
  %is_inside = icmp ne i32 %flag, 0
  br i1 %is_inside, label %unwind, label %done
unwind:
  %earlier = load volatile i32, ptr @failure
  %is_first = icmp slt i32 %earlier, 0
  %first = select i1 %is_first, i32 %new, i32 %earlier
  store volatile i32 %first, ptr @failure
  %exception = load ptr, ptr @unwinder
  %raise = call ptr @entry(i32 34)
  call void %raise(ptr %exception)
  unreachable
done:
  ret void
}

; It returns only if no check has failed in the interrupt.
define internal ptr @raise_failure() #0 {
  %noted = load volatile i32, ptr @failure
  %has_failed = icmp sge i32 %noted, 0
  br i1 %has_failed, label %raise, label %done
raise:
  call void @fail(i32 0, i32 %noted)  ; Its site is already part of it.
  br label %done
done:
  %none = call ptr @entry(i32 0)
  ret ptr %none
}

define internal i32 @peek(i32 %address) alwaysinline #0 {
  %register = inttoptr i32 %address to ptr
  %word = load volatile i32, ptr %register
  ret i32 %word
}

define internal i32 @poke(i32 %address, i32 %word) alwaysinline #0 {
  %register = inttoptr i32 %address to ptr
  store volatile i32 %word, ptr %register
  ret i32 0
}

define internal i32 @stack_pointer() alwaysinline #0 {
  %pointer = call ptr @llvm.stacksave.p0()
  %address = ptrtoint ptr %pointer to i32
  ret i32 %address
}

define internal i32 @fence() alwaysinline #0 {
  fence syncscope("singlethread") seq_cst
  ret i32 0
}

define internal i32 @wait_for_event() alwaysinline #0 {
  call void @llvm.arm.hint(i32 2)  ; WFE
  ret i32 0
}

declare ptr @llvm.stacksave.p0()
declare void @llvm.arm.hint(i32)
