(* Generated from the Rust rules. Do not edit; to regenerate it, run
   UNSPIRAL_REGENERATE=1 cargo test --test generated

   Each definition is one element's step number t, which counts from 1. It takes the keys, t, the
   parameter, the gradient and the state, and returns the new parameter and the new state. The
   names that start with host_ are the coefficients that the host computes. *)

From Coq Require Import Reals.
Local Open Scope R_scope.

Definition first (t : nat) : R := if Nat.eqb t 1 then 1 else 0.
Definition correction (decay : R) (t : nat) : R := 1 - decay ^ t.

Definition sgd_step (lr weight_decay : R) (t : nat)
    (params grads : R) : R :=
  let new_params := params - (lr * (grads + (weight_decay * params))) in
  (new_params).

Definition momentum_step (lr beta dampening nesterov weight_decay : R) (t : nat)
    (params grads m : R) : R * R :=
  let host_gradient_weight := 1 - (dampening * (1 - (first t))) in
  let host_buffer_step := lr * ((1 - nesterov) + (nesterov * beta)) in
  let host_gradient_step := lr * nesterov in
  let common_0 := grads + (weight_decay * params) in
  let new_m := (beta * m) + (host_gradient_weight * common_0) in
  let new_params := params - ((host_buffer_step * new_m) + (host_gradient_step * common_0)) in
  (new_params, new_m).

Definition complex_momentum_step (lr_re lr_im beta_re beta_im : R) (t : nat)
    (params grads m_re m_im : R) : R * R * R :=
  let new_m_re := ((beta_re * m_re) - (beta_im * m_im)) - grads in
  let new_m_im := (beta_re * m_im) + (beta_im * m_re) in
  let new_params := params + ((lr_re * new_m_re) - (lr_im * new_m_im)) in
  (new_params, new_m_re, new_m_im).

Definition complex_adam_step (lr beta1_re beta1_im beta2 eps : R) (t : nat)
    (params grads m_re m_im v : R) : R * R * R * R :=
  let host_square_weight := 1 - beta2 in
  let host_root_scale := 1 / (sqrt (correction beta2 t)) in
  let new_m_re := ((beta1_re * m_re) - (beta1_im * m_im)) - grads in
  let new_m_im := (beta1_re * m_im) + (beta1_im * m_re) in
  let new_v := (beta2 * v) + ((host_square_weight * grads) * grads) in
  let new_params := params + ((lr * new_m_re) / (((sqrt new_v) * host_root_scale) + eps)) in
  (new_params, new_m_re, new_m_im, new_v).

Definition adam_step (lr beta1 beta2 eps eps_root weight_decay amsgrad nesterov : R) (t : nat)
    (params grads m v : R) : R * R * R :=
  let host_common_0 := correction beta1 t in
  let host_gradient_weight := 1 - beta1 in
  let host_square_weight := 1 - beta2 in
  let host_common_3 := correction beta2 t in
  let host_root_scale := 1 / (sqrt host_common_3) in
  let host_buffer_step := lr * (((1 - nesterov) / host_common_0) + ((nesterov * beta1) / (host_gradient_weight + (beta1 * host_common_0)))) in
  let host_gradient_step := ((lr * nesterov) * host_gradient_weight) / host_common_0 in
  let host_root_offset := eps_root * host_common_3 in
  let common_0 := grads + (weight_decay * params) in
  let new_m := (beta1 * m) + (host_gradient_weight * common_0) in
  let new_v := (beta2 * v) + ((host_square_weight * common_0) * common_0) in
  let new_params := params - (((host_buffer_step * new_m) + (host_gradient_step * common_0)) / (((sqrt (new_v + host_root_offset)) * host_root_scale) + eps)) in
  (new_params, new_m, new_v).

Definition adam_amsgrad_step (lr beta1 beta2 eps eps_root weight_decay amsgrad nesterov : R) (t : nat)
    (params grads m v v_max : R) : R * R * R * R :=
  let host_common_0 := correction beta1 t in
  let host_gradient_weight := 1 - beta1 in
  let host_square_weight := 1 - beta2 in
  let host_common_3 := correction beta2 t in
  let host_root_scale := 1 / (sqrt host_common_3) in
  let host_buffer_step := lr * (((1 - nesterov) / host_common_0) + ((nesterov * beta1) / (host_gradient_weight + (beta1 * host_common_0)))) in
  let host_gradient_step := ((lr * nesterov) * host_gradient_weight) / host_common_0 in
  let host_root_offset := eps_root * host_common_3 in
  let common_0 := grads + (weight_decay * params) in
  let new_m := (beta1 * m) + (host_gradient_weight * common_0) in
  let new_v := (beta2 * v) + ((host_square_weight * common_0) * common_0) in
  let new_v_max := Rmax v_max new_v in
  let new_params := params - (((host_buffer_step * new_m) + (host_gradient_step * common_0)) / (((sqrt (new_v_max + host_root_offset)) * host_root_scale) + eps)) in
  (new_params, new_m, new_v, new_v_max).

Definition adamw_step (lr beta1 beta2 eps eps_root weight_decay amsgrad nesterov : R) (t : nat)
    (params grads m v : R) : R * R * R :=
  let host_retention := 1 - (lr * weight_decay) in
  let host_common_1 := correction beta1 t in
  let host_gradient_weight := 1 - beta1 in
  let host_square_weight := 1 - beta2 in
  let host_common_4 := correction beta2 t in
  let host_root_scale := 1 / (sqrt host_common_4) in
  let host_buffer_step := lr * (((1 - nesterov) / host_common_1) + ((nesterov * beta1) / (host_gradient_weight + (beta1 * host_common_1)))) in
  let host_gradient_step := ((lr * nesterov) * host_gradient_weight) / host_common_1 in
  let host_root_offset := eps_root * host_common_4 in
  let new_m := (beta1 * m) + (host_gradient_weight * grads) in
  let new_v := (beta2 * v) + ((host_square_weight * grads) * grads) in
  let new_params := (params * host_retention) - (((host_buffer_step * new_m) + (host_gradient_step * grads)) / (((sqrt (new_v + host_root_offset)) * host_root_scale) + eps)) in
  (new_params, new_m, new_v).

Definition adamw_amsgrad_step (lr beta1 beta2 eps eps_root weight_decay amsgrad nesterov : R) (t : nat)
    (params grads m v v_max : R) : R * R * R * R :=
  let host_retention := 1 - (lr * weight_decay) in
  let host_common_1 := correction beta1 t in
  let host_gradient_weight := 1 - beta1 in
  let host_square_weight := 1 - beta2 in
  let host_common_4 := correction beta2 t in
  let host_root_scale := 1 / (sqrt host_common_4) in
  let host_buffer_step := lr * (((1 - nesterov) / host_common_1) + ((nesterov * beta1) / (host_gradient_weight + (beta1 * host_common_1)))) in
  let host_gradient_step := ((lr * nesterov) * host_gradient_weight) / host_common_1 in
  let host_root_offset := eps_root * host_common_4 in
  let new_m := (beta1 * m) + (host_gradient_weight * grads) in
  let new_v := (beta2 * v) + ((host_square_weight * grads) * grads) in
  let new_v_max := Rmax v_max new_v in
  let new_params := (params * host_retention) - (((host_buffer_step * new_m) + (host_gradient_step * grads)) / (((sqrt (new_v_max + host_root_offset)) * host_root_scale) + eps)) in
  (new_params, new_m, new_v, new_v_max).

Definition rmsprop_step (lr beta2 eps : R) (t : nat)
    (params grads v : R) : R * R :=
  let host_square_weight := 1 - beta2 in
  let new_v := (beta2 * v) + ((host_square_weight * grads) * grads) in
  let new_params := params - ((lr * grads) / ((sqrt new_v) + eps)) in
  (new_params, new_v).

Definition optimistic_step (lr optimism : R) (t : nat)
    (params grads previous : R) : R * R :=
  let host_optimism := optimism * (1 - (first t)) in
  let new_params := params - (lr * (grads + (host_optimism * (grads - previous)))) in
  (new_params, grads).

Definition optimistic_adam_step (lr beta1 beta2 eps eps_root weight_decay amsgrad nesterov optimism : R) (t : nat)
    (params grads m v previous : R) : R * R * R * R :=
  let host_optimism := optimism * (1 - (first t)) in
  let host_common_1 := correction beta1 t in
  let host_gradient_weight := 1 - beta1 in
  let host_square_weight := 1 - beta2 in
  let host_common_4 := correction beta2 t in
  let host_root_scale := 1 / (sqrt host_common_4) in
  let host_buffer_step := 1 * (((1 - nesterov) / host_common_1) + ((nesterov * beta1) / (host_gradient_weight + (beta1 * host_common_1)))) in
  let host_gradient_step := ((1 * nesterov) * host_gradient_weight) / host_common_1 in
  let host_root_offset := eps_root * host_common_4 in
  let common_0 := grads + (weight_decay * params) in
  let new_m := (beta1 * m) + (host_gradient_weight * common_0) in
  let new_v := (beta2 * v) + ((host_square_weight * common_0) * common_0) in
  let new_previous := ((host_buffer_step * new_m) + (host_gradient_step * common_0)) / (((sqrt (new_v + host_root_offset)) * host_root_scale) + eps) in
  let new_params := params - (lr * (new_previous + (host_optimism * (new_previous - previous)))) in
  (new_params, new_m, new_v, new_previous).

Definition optimistic_adam_amsgrad_step (lr beta1 beta2 eps eps_root weight_decay amsgrad nesterov optimism : R) (t : nat)
    (params grads m v v_max previous : R) : R * R * R * R * R :=
  let host_optimism := optimism * (1 - (first t)) in
  let host_common_1 := correction beta1 t in
  let host_gradient_weight := 1 - beta1 in
  let host_square_weight := 1 - beta2 in
  let host_common_4 := correction beta2 t in
  let host_root_scale := 1 / (sqrt host_common_4) in
  let host_buffer_step := 1 * (((1 - nesterov) / host_common_1) + ((nesterov * beta1) / (host_gradient_weight + (beta1 * host_common_1)))) in
  let host_gradient_step := ((1 * nesterov) * host_gradient_weight) / host_common_1 in
  let host_root_offset := eps_root * host_common_4 in
  let common_0 := grads + (weight_decay * params) in
  let new_m := (beta1 * m) + (host_gradient_weight * common_0) in
  let new_v := (beta2 * v) + ((host_square_weight * common_0) * common_0) in
  let new_v_max := Rmax v_max new_v in
  let new_previous := ((host_buffer_step * new_m) + (host_gradient_step * common_0)) / (((sqrt (new_v_max + host_root_offset)) * host_root_scale) + eps) in
  let new_params := params - (lr * (new_previous + (host_optimism * (new_previous - previous)))) in
  (new_params, new_m, new_v, new_v_max, new_previous).
