"""Download a SmolLM2 model and write it in llama.cpp's format: convert_model.py NAME OUT.

The model's makers publish no such file at this size, and llama.cpp's own converter needs torch.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
import safetensors
from huggingface_hub import hf_hub_download

NAME, OUT = sys.argv[1:]
QUANTISED = gguf.GGMLQuantizationType.Q8_0


def download(file):
    return Path(hf_hub_download(NAME, file)).read_bytes()


def write_shape(writer, config):
    for add, key in (
        (writer.add_block_count, "num_hidden_layers"),
        (writer.add_context_length, "max_position_embeddings"),
        (writer.add_embedding_length, "hidden_size"),
        (writer.add_feed_forward_length, "intermediate_size"),
        (writer.add_head_count, "num_attention_heads"),
        (writer.add_head_count_kv, "num_key_value_heads"),
        (writer.add_layer_norm_rms_eps, "rms_norm_eps"),
        (writer.add_rope_freq_base, "rope_theta"),
        (writer.add_bos_token_id, "bos_token_id"),
        (writer.add_eos_token_id, "eos_token_id"),
    ):
        add(config[key])


def write_tokenizer(writer):
    tokenizer = json.loads(download("tokenizer.json"))
    by_id = dict(sorted((index, token) for token, index in tokenizer["model"]["vocab"].items()))
    control = {token["id"] for token in tokenizer["added_tokens"]}
    kinds = [gguf.TokenType.CONTROL if i in control else gguf.TokenType.NORMAL for i in by_id]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(list(by_id.values()))
    writer.add_token_types(kinds)
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads(download("tokenizer_config.json"))["chat_template"])


def write_tensors(writer, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    for key, stored in sorted(safetensors.deserialize(download("model.safetensors"))):
        assert stored["dtype"] == "BF16"  # The upper half of a float32.
        bits = np.frombuffer(stored["data"], np.uint16).astype(np.uint32) << 16
        tensor = bits.view(np.float32).reshape(stored["shape"])
        if key.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring rows of a head, where the file rotates its two halves.
            tensor = tensor[np.arange(len(tensor)).reshape(-1, 2, head // 2).swapaxes(1, 2).ravel()]
        name = names.get_name(key, try_suffixes=[".weight"])
        if tensor.ndim == 2:
            writer.add_tensor(name, gguf.quantize(tensor, QUANTISED), raw_dtype=QUANTISED)
        else:
            writer.add_tensor(name, tensor)


def main():
    config = json.loads(download("config.json"))
    writer = gguf.GGUFWriter(OUT, "llama")
    write_shape(writer, config)
    write_tokenizer(writer)
    write_tensors(writer, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


main()
